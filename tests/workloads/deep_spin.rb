# frozen_string_literal: true

# Watches the clock at the top of a stack of distinct methods, and says "ready" once it is there.
# At each SIGUSR1 it says for how many seconds in all something has held it up.
#
#   deep_spin.rb FRAMES
class Tower
  FLOORS = Integer(ARGV.fetch(0)) - 2
  LONGEST_TURN = 1e-6

  FLOORS.times do |floor|
    class_eval <<~RUBY, __FILE__, __LINE__ + 1
      def floor_#{floor}(a, b) = floor_#{floor + 1}(b, a) + 1 # def floor_0(a, b) = floor_1(b, a) + 1
    RUBY
  end

  def spin(*)
    held = 0.0
    trap("USR1") { $stdout.syswrite("#{held}\n") }
    $stdout.syswrite("ready\n")
    now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    while (before = now)
      now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      held += now - before if now - before > LONGEST_TURN
    end
  end
  alias_method "floor_#{FLOORS}", :spin
end

Tower.new.floor_0(1, 2)
