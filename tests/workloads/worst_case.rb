# frozen_string_literal: true

# The dearest thing to probe: an interpreted loop calls a compiled method that exits every time.
#
#   worst_case.rb [PADDING [REST]]
#
# For each line that it reads, it runs for that many seconds of CPU time, and prints the exits so
# far. PADDING is work between exits that no probe sees, and REST is seconds of it between bursts.
def add(left, right) = left + right

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

LARGE = (2**62) - 1
TEXT = ("x" * Integer(ARGV.fetch(0, 0))).freeze
REST = Float(ARGV.fetch(1, 0))
TURNS = TEXT.empty? ? 20_000 : 10

200.times { add(1, 2) }
$stdout.sync = true
puts "ready"
exits = 0
while (line = $stdin.gets)
  stop = cpu_time + Float(line)
  while cpu_time < stop
    turn = 0
    while (turn += 1) <= TURNS
      add(LARGE, LARGE)
      TEXT.sum
    end
    exits += TURNS
    rested = cpu_time + REST
    ("x" * 100_000).sum while cpu_time < rested
  end
  puts exits
end
