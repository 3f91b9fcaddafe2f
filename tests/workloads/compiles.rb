# frozen_string_literal: true

# Gets a few methods compiled, and then invalidates one call. It prints each method's instructions.
require "json"

module Shop
  RATE = 2

  # What gets compiled.
  class Cart
    def initialize = @items = [1, 2.5]

    def price(item, extra = 0)
      item.is_a?(Integer) ? (item * Shop::RATE) + extra : "hunter2 #{item}".size + 987_654
    end

    def total = @items.sum { |item| price(item) } + [31_337, 4].size

    def taxed = 1.0 + tax

    def tax = 1

    def [](index) = @items[index]
  end
end

def shop(cart) = [cart.total, cart.price(1, 2), cart.taxed, cart[0]]

names = %i[price total taxed].to_h do |name|
  body = RubyVM::InstructionSequence.of(Shop::Cart.instance_method(name)).disasm.split("\n\n").first
  [name, body.scan(/^(\d{4}) (\w+)/).map { |position, insn| [position.to_i, insn] }]
end
puts JSON.generate(names)
cart = Shop::Cart.new
100.times { shop(cart) }
redefine = proc do
  Shop::Cart.remove_method(:tax)
  Shop::Cart.define_method(:tax) { 2 }
end
ARGV.include?("fork") ? Process.wait(fork(&redefine)) : redefine.call
TracePoint.new(:line) { nil }.enable { nil } if ARGV.include?("trace")
