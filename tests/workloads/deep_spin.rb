# frozen_string_literal: true

# Watches the clock at the top of a stack of distinct methods, and says "ready" once it is there.
# At each SIGUSR1 it says for how many seconds in all something has held it up, and at each SIGHUP
# where its thread is.
#
#   deep_spin.rb FRAMES [changing]
#
# A changing stack is built again after every millisecond. As in Rails, it shares its lower half
# with the last one, and on average about one frame in forty is in a place that is new.
class Tower
  FLOORS = Integer(ARGV.fetch(0)) - 4
  CHANGES = ARGV[1] == "changing"
  LONGEST_TURN = 1e-6
  RUN = 14
  RUNS = 300
  PATHS = 64
  NEW_TOPS = 1.0 / 3
  NEXT_RUN = "__send__(path[at], path, at + 1)"

  def self.define_run(name, length)
    (0...length).each do |floor|
      call = floor + 1 < length ? "#{name}_#{floor + 1}(path, at)" : NEXT_RUN
      class_eval <<~RUBY, __FILE__, __LINE__ + 1
        def #{name}_#{floor}(path, at) = #{call} + 1 # def run0_0(path, at) = run0_1(path, at) + 1
      RUBY
    end
    :"#{name}_0"
  end

  UPPER = FLOORS / 2 / RUN
  BASE = define_run("base", FLOORS - (UPPER * RUN))
  UPPER_RUNS = Array.new(RUNS) { define_run("run#{_1}", RUN) }
  USUAL_PATHS = Array.new(PATHS) { UPPER_RUNS.sample(UPPER) }

  def initialize
    @held = 0.0
    trap("USR1") { $stdout.syswrite("#{@held}\n") }
    trap("HUP") { $stdout.syswrite("#{Thread.main.inspect[/0x\h+/]}\n") }
  end

  def climb(seconds)
    @seconds = seconds
    path = [*USUAL_PATHS.sample, :spin]
    path[-2] = UPPER_RUNS.sample if UPPER.positive? && rand < NEW_TOPS
    __send__(BASE, path, 0)
  end

  def spin(_path, _at)
    now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    deadline = now + @seconds
    while (before = now) < deadline
      now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      @held += now - before if now - before > LONGEST_TURN
    end
    0
  end
end

tower = Tower.new
20_000.times { tower.climb(1e-6) }
4.times { GC.start }
$stdout.syswrite("ready\n")
tower.climb(Tower::CHANGES ? 1e-3 : Float::INFINITY) while tower
