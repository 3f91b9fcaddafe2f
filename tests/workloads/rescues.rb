# frozen_string_literal: true

# Enters and leaves JIT code through exception handlers, with side exits among them. It ends by
# printing the JIT's counters as JSON.
require "json"

LARGE = (2**62) - 1

def fail_at(depth) = depth.zero? ? raise(ArgumentError) : fail_at(depth - 1)

def rescued(turn)
  fail_at(turn % 3)
rescue ArgumentError
  turn % 7 == 6 ? LARGE + turn : turn
end

def retried(turn)
  tries = 0
  begin
    fail_at(1) if (tries += 1) < 3
    rescued(turn)
  rescue ArgumentError
    retry
  end
end

def ensured(turn, log)
  fail_at(0) if turn.odd?
ensure
  log[turn % 4] = turn * (turn % 11 == 10 ? LARGE : 1)
end

def broken(turn) = [1, 2, 3].each { |item| break item + turn if item == 2 }

def returned(turn)
  3.times { |item| return item - turn if item == turn % 4 }
  -LARGE - turn
end

# Each handler that is compiled has one entry for each place at which it is entered.
def twice(turn)
  first = Integer(turn.even? ? "x" : "1", exception: true) rescue 0 # rubocop:disable Style/RescueModifier
  second = fail_at(0) rescue 1 # rubocop:disable Style/RescueModifier
  first + second
end

log = []
4000.times do |turn|
  log[4] = retried(turn) + broken(turn) + returned(turn) + twice(turn)
  catch(:done) { throw :done }
  ensured(turn, log)
rescue ArgumentError
  next
end
puts JSON.generate(RubyVM::YJIT.enabled? ? RubyVM::YJIT.runtime_stats : RubyVM::ZJIT.stats)
