# frozen_string_literal: true

# Forks a worker for each of ten habits of waking and sleeping. As it ends, each prints its pid, its
# habit and its CPU time.
#
#   rhythms.rb SECONDS
def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
def cpu_time = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

STOP = now + Float(ARGV.fetch(0))

# Busy for the same twelfth of every period, by the clock.
def periodic(period, phase)
  while now < STOP
    sleep(((phase * period) - now) % period)
    done = now + (period / 12)
    nil while now < done
  end
end

def napping(nap) = (sleep(nap) while 100.times { _1 * 3 } && now < STOP)

HABITS = [1, 10, 19, 20, 33, 50, 99, 100].each_with_index.to_h do |hertz, index|
  ["#{hertz}_hz", -> { periodic(1.0 / hertz, index / 8.0) }]
end.merge("short_naps" => -> { napping(0.00005) }, "long_naps" => -> { napping(0.001) })

HABITS.each do |name, habit|
  fork do
    habit.call
    $stdout.syswrite("#{Process.pid} #{name} #{cpu_time}\n")
    exit!
  end
end
Process.waitall
