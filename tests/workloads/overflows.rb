# frozen_string_literal: true

# As worker.rb, but it leaves compiled code now and then: an addition of small integers overflows.
require_relative "worker"

class Cart
  LARGE = (2**62) - 1

  def total(price, tax) = price + tax
end

def Worker.work(seconds = 0.15)
  cart = Cart.new
  stop = cpu_time + seconds
  200.times { cart.total(1, 2) }
  while cpu_time < stop
    cart.total(Cart::LARGE, Cart::LARGE)
    ("x" * 1_000_000).sum
  end
end

Worker.serve
