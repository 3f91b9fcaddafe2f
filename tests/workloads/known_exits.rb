# frozen_string_literal: true

# Makes exactly 100,000 side exits at one place: a compiled addition of small integers overflows.
#
#   known_exits.rb [pause] [loop] [fork]
#
# With "pause" it says "ready" once that is compiled, and waits for a line. With "loop" the caller
# is an interpreted loop, and otherwise a C method. With "fork" a child makes the exits.
class Cart
  def total(price, tax)
    price + tax # the site
  end
end

EXITS = 100_000
LARGE = (2**62) - 1

def pause
  puts "ready"
  $stdout.flush
  $stdin.gets
end

cart = Cart.new
200.times { cart.total(1, 2) }
pause if ARGV.include?("pause")
if ARGV.include?("fork") && (child = fork)
  Process.wait(child)
elsif ARGV.include?("loop")
  turn = 0
  cart.total(LARGE, LARGE) while (turn += 1) <= EXITS
else
  (1..EXITS).each { cart.total(LARGE, LARGE) }
end
