# frozen_string_literal: true

class GiftCard
  include ActiveModel::Model

  CODE_LENGTH = 32

  attr_accessor :code

  validates :code, format: /\A\h+\z/, length: { is: CODE_LENGTH }

  def checksum = code.each_byte.inject(0) { |sum, byte| mix((sum * 31) + byte) }

  private

  # The planted side exit. The offset is the largest Fixnum, so the addition always overflows, and
  # compiled code leaves here once for each character of a code. A multiplication would not do:
  # YJIT compiles a fallback for one that overflows.
  def mix(sum)
    (sum + 0x3fff_ffff_ffff_ffff) % 1_000_000_007
  end
end
