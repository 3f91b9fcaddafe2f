# frozen_string_literal: true

# Programs that are as costly to trace as can be.
#
#   costly.rb KIND
#
# It says when it is ready. For each line of input it does KIND that many times, and prints how long
# that took.

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def fee = 3

# The VM tells the JIT each time, whether that is on or not.
def tracepoints(times)
  watch = TracePoint.new(:return) { nil }
  times.times { watch.enable(target: method(:fee)) { fee } }
end

def doubled(number) = (twice = number * 2) && twice

# ZJIT patches this method again at each call.
def capture(number)
  kept = number
  doubled(kept)
  binding
  kept
end

def bindings(times) = times.times { capture(7) }

READERS = 20_000

def prepare_one_constant
  Object.const_set(:TAX, 19)
  READERS.times { eval("def tax_#{_1} = TAX", binding, __FILE__, __LINE__) } # rubocop:disable Security/Eval
  2.times { READERS.times { |reader| send(:"tax_#{reader}") } }
end

def one_constant(_) = Object.send(:remove_const, :TAX)

def descend(levels, &block) = levels.zero? ? yield : descend(levels - 1, &block)

def deep_stack(times) = descend(4000) { times.times { doubled(_1) } }

def hand_overs(times)
  orders, receipts = Array.new(2) { Thread::Queue.new }
  clerk = Thread.new { times.times { receipts << orders.pop } }
  descend(100) { times.times { (orders << :one) && receipts.pop } }
  clerk.join
end

# A page holds only 409 of these.
def hashes(times) = times.times { { number: _1 } }

kind = ARGV.fetch(0)
prepare_one_constant if kind == "one_constant"
bindings(100) if kind == "bindings"
$stdout.sync = true
puts "ready"
$stdin.each_line do |line|
  started = now
  send(kind, Integer(line))
  puts now - started
end
