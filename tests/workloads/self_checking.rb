# frozen_string_literal: true

# Threads and fibers that leave the JIT all the time, and check each result against a formula. A
# wrong one ends the process. It says "ready PID", and then answers lines:
#
#   check   "correct ROUNDS", once every thread has finished another round
#   fork    "forked PID"; the child does the same work until it is killed or its parent ends
#
# An argument gives the seconds that each thread rests between rounds.
LARGE = (2**62) - 1
TURNS = 200
THREADS = 3
REST = Float(ARGV.fetch(0, 0))

def add(left, right) = left + right

def sum_in_fiber(base)
  fiber = Fiber.new do
    TURNS.times { |turn| Fiber.yield add(turn.odd? ? LARGE : 0, base + turn) }
  end
  (1..TURNS).sum { fiber.resume }
end

def check_round(round)
  expected = (TURNS / 2 * LARGE) + (TURNS * round) + (TURNS * (TURNS - 1) / 2)
  found = sum_in_fiber(round)
  abort "round #{round} gave #{found}, not #{expected}" unless found == expected
  REST.zero? ? Thread.pass : sleep(REST)
end

def start_threads
  Array.new(THREADS, 0).tap do |rounds|
    THREADS.times { |index| Thread.new { loop { check_round(rounds[index] += 1) } } }
  end
end

def work_in_fork
  parent = Process.pid
  fork do
    start_threads
    sleep 0.1 while Process.ppid == parent
  end
end

Thread.abort_on_exception = $stdout.sync = true
200.times { add(1, 2) }
rounds = start_threads
puts "ready #{Process.pid}"
while (line = $stdin.gets)
  next puts "forked #{work_in_fork}" if line.start_with?("fork")

  before = rounds.dup
  sleep 0.001 until rounds.zip(before).all? { |now, earlier| now > earlier + 1 }
  puts "correct #{rounds.sum}"
end
