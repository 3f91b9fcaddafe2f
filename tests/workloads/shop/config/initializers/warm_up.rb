# frozen_string_literal: true

# YJIT compiles the checksum before Puma forks, so a worker's first gift card makes as many side
# exits as its last.
Rails.application.config.after_initialize do
  20.times { GiftCard.new(code: "0" * GiftCard::CODE_LENGTH).checksum }
end
