# frozen_string_literal: true

# Each method of Sites leaves JIT code for one known cause, once it is warm.
class Parcel
  def relabel = @label = 1
  def weigh(first = 0, second = 0, third = 0) = first + second + third
end

module Sites
  LARGE = (2**62) - 1

  class << self
    def overflow(left, right) = left + right
    def shift(value) = value << 40
    def index(list, position) = list[position]
    def once(text) = text.match?(/#{LARGE}/o)
    def splat(parcel, values) = parcel.weigh(*values)
    def splat_with_block(parcel, values, &block) = parcel.weigh(*values, &block)
    def steady(left, right) = left + right

    def reassign(&block)
      block ||= :none
      block
    end

    def unpack(values)
      first, *rest = values
      rest << first
    end
  end
end

# Runs the block with `false` until it is compiled, and then 1,000 times with `true`.
def provoke
  200.times { yield false }
  1000.times { yield true }
end

# Hides the class from the caller, for which the JIT would compile another version of the callee.
def pick(now, later, first) = [first, later].at(now ? 1 : 0)

parcel = Parcel.new
provoke { |now| Sites.overflow(now ? Sites::LARGE : 1, 1) }
provoke { |now| Sites.shift(now ? Sites::LARGE : 1) }
provoke { |now| Sites.index([1], pick(now, 0..1, 0)) }
provoke { Sites.once("secret text") }
provoke { |now| Sites.splat(parcel, now ? [1, 2] : [1]) }
provoke { |now| Sites.splat_with_block(parcel, now ? [1, 2] : [1]) }
provoke { Sites.reassign }
frozen = Parcel.new.freeze
provoke do
  frozen.relabel
rescue FrozenError
  nil
end
provoke { Sites.unpack([1, 2]) }
provoke { Sites.steady(1, 2) }

# `is_a?` is compiled for each receiver's class and the first type, so another type exits.
receivers = {
  nil: nil, yes: true, no: false, symbol: :secret, bignum: 2**70, float: 1.5, string: +"secret",
  class: Parcel, module: Sites, anonymous: Class.new(Parcel).new, anonymous_class: Class.new(Parcel)
}
receivers.each do |name, value|
  Sites.module_eval("def self.kind_of_#{name}(value, type) = value.is_a?(type)", __FILE__, __LINE__)
  call = Sites.method(:"kind_of_#{name}")
  provoke { |now| call.call(value, now ? Range : Regexp) }
end

# The index is the operand, so any class can be shown at one site.
class Position
  def to_int = 0
end
%i[singleton moved crowd].each do |name|
  Sites.module_eval("def self.#{name}(list, position) = list[position]", __FILE__, __LINE__)
end
special = Position.new.extend(Comparable)
provoke { |now| Sites.singleton([1], pick(now, special, 0)) }

# One caller for the warm-up and the exits, so that both run the same compiled code.
def index_with(site, positions) = positions.each { Sites.public_send(site, [1], _1) }

# Classes come and go at the same addresses. Number n exits n times.
index_with(:moved, [0] * 200)
(1..12).each do |number|
  position = Object.const_set(:"Short#{number}", Class.new(Position)).new
  index_with(:moved, [position])
  GC.compact
  index_with(:moved, [position] * (number - 1))
  Object.send(:remove_const, :"Short#{number}")
end

index_with(:crowd, [0] * 200)
index_with(:crowd, Array.new(500) { Object.const_set(:"Crowd#{_1}", Class.new(Position)).new })
