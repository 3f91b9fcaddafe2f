# frozen_string_literal: true

# A little of everything that a recording holds, in about half a second, on every Ruby: calls,
# garbage, a thread that waits, a fork, side exits, and a method that is redefined when hot.
class Cart
  def initialize(prices)
    @prices = prices
  end

  def tax(price)
    price / 5
  end

  def total
    @prices.inject(0) { |sum, price| sum + price + tax(price) }
  end

  def receipt
    @prices.map { |price| "item #{price}" }.join("\n")
  end

  # It overflows a Fixnum for large prices, and so leaves the JIT.
  def points(price)
    price * price
  end
end

def shop(cart, turns)
  turns.times do |turn|
    cart.total
    cart.receipt
    cart.points((turn % 10).zero? ? 1 << 40 : turn)
  end
end

cart = Cart.new((1..50).to_a)
orders = Queue.new
clerk = Thread.new { shop(cart, orders.pop) }
clerk.name = "clerk"
turns = Integer(ARGV.fetch(0, 5000))
shop(cart, 2 * turns)
Cart.class_eval do
  remove_method :tax
  define_method(:tax) { |price| price / 4 }
end
orders << turns
clerk.join
Process.wait(fork { shop(cart, turns) })
