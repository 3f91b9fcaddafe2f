# frozen_string_literal: true

# Makes side exits in a pattern for some seconds of CPU time, and prints how many it made.
#
#   exit_patterns.rb PATTERN SECONDS
module Patterns
  LOWEST = -(1 << 62)

  class << self
    attr_reader :exits

    # Each of these two leaves compiled code whenever its subtraction overflows.
    def often(number) = number - 1
    def seldom(number) = number - 1

    def pad(turns)
      turn = 0
      turn += 1 while turn < turns
    end

    def cpu_time = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

    def warm_up
      200.times { often(1) && seldom(1) && pad(10) }
      @exits = 0
    end

    # A loop that is entered only a few times stays in the interpreter.
    def spaced(seconds, turns)
      stop = Process.clock_gettime(Process::CLOCK_MONOTONIC) + seconds
      while Process.clock_gettime(Process::CLOCK_MONOTONIC) < stop
        often(LOWEST)
        pad(turns)
        @exits += 1
      end
    end

    def burst(count, method = :seldom)
      method == :seldom ? count.times { seldom(LOWEST) } : count.times { often(LOWEST) }
      @exits += count
    end

    def rest(seconds)
      stop = Process.clock_gettime(Process::CLOCK_MONOTONIC) + seconds
      pad(100_000) while Process.clock_gettime(Process::CLOCK_MONOTONIC) < stop
    end
  end

  # One round of each.
  ROUNDS = {
    "steady" => -> { spaced(1, 200_000) },
    "dense" => -> { spaced(1, 16_000) },
    "storm" => -> { burst(100_000) },
    "periodic" => -> { spaced(0.2, 40_000) || rest(0.8) },
    "sleeping" => -> { spaced(0.03, 40_000) || rest(0.03) || sleep(0.04) },
    "small_bursts" => -> { burst(300) && rest(0.02) },
    "bursts" => -> { burst(20_000) && rest(0.25) },
    "hidden_bursts" => -> { spaced(2, 16_000) || burst(250_000) },
    "same_site_bursts" => -> { spaced(2, 200_000) || burst(250_000, :often) },
    "brief_bursts" => -> { spaced(2, 100_000) || burst(40_000) }
  }.freeze
end

round = Patterns::ROUNDS.fetch(ARGV.fetch(0))
Patterns.warm_up
round.call while Patterns.cpu_time < Float(ARGV.fetch(1))
puts Patterns.exits
