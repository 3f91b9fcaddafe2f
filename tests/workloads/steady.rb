# frozen_string_literal: true

# At each line that it reads, makes exactly 1,000 side exits and compiles a new method, in a new
# thread, and says how many methods YJIT has compiled.
class Cart
  def total(price, tax) = price + tax
end

LARGE = (2**62) - 1

$stdout.sync = true
cart = Cart.new
200.times { cart.total(1, 2) }
puts "ready"
while $stdin.gets
  name = "round_#{$stdin.lineno}"
  Cart.class_eval <<~RUBY, __FILE__, __LINE__ + 1
    def #{name} = total(LARGE, LARGE) # def round_1 = total(LARGE, LARGE)
  RUBY
  Thread.new do
    Thread.current.name = name
    1000.times { cart.send(name) }
  end.join
  puts RubyVM::YJIT.runtime_stats[:compiled_iseq_count]
end
