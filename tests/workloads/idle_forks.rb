# frozen_string_literal: true

# Forks workers that have JIT code and are mostly idle: each handles a small job about every five
# seconds. It says "ready", and they all end when its input does.
#
#   idle_forks.rb WORKERS
def job(size) = Array.new(size) { |index| (index * index).to_s }.sum(&:size)

100.times { job(100) }
Integer(ARGV.fetch(0)).times do
  fork do
    job(5000) until $stdin.wait_readable(2.5 + (5 * rand))
    exit!
  end
end
puts "ready"
$stdout.flush
Process.waitall
