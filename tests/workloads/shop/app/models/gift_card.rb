# frozen_string_literal: true

class GiftCard
  include ActiveModel::Model

  CODE_LENGTH = 32

  attr_accessor :code

  validates :code, format: /\A\h+\z/, length: { is: CODE_LENGTH }

  def checksum = code.each_byte.inject(0) { |sum, byte| mix(sum, byte) }

  private

  # The planted side exit. The factors are Fixnums and their product never is, so compiled code
  # leaves here once for each character of a code.
  def mix(sum, byte)
    ((sum + byte) * 0x2545_f491_4f6c_dd1d) % 1_000_000_007
  end
end
