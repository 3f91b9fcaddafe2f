# frozen_string_literal: true

# For ARGV[0] seconds of CPU time, alternates between call paths that use the same places on the
# stack and do little but push and pop frames. A frame that is read while it is half made shows as a
# mixture of two paths. The classes, and their numbers of locals, differ for the same reason.
class Left
  LIST = [1, 2].freeze

  def left_top(value)
    left_middle(value) + left_yielder { left_leaf(value) }
  end

  def left_middle(value)
    LIST.each_index { |index| value = left_leaf(index) }
    left_leaf(value)
  end

  def left_yielder
    yield + 1
  end

  def left_leaf(value)
    (value * 3) & 0xff
  end
end

class Right
  LIST = [3, 4].freeze

  def right_top(value, step = 1)
    first = right_middle(value, by: step)
    second = right_defined(first)
    (value & 31).zero? ? right_rescuer(second) : second
  end

  def right_middle(value, by:)
    count = LIST.count { |item| right_leaf(item) > by }
    right_leaf(value + count)
  end

  define_method(:right_defined) { |value| right_leaf(value) }

  def right_rescuer(value)
    catch(:done) { right_thrower(value) }
  end

  def right_thrower(value)
    throw :done, value
  ensure
    right_leaf(value)
  end

  def right_leaf(value)
    doubled = value + value
    doubled & 0xff
  end
end

def alternate(left, right)
  turn = 0
  while turn < 10_000
    left.left_top(turn)
    right.right_top(turn)
    turn += 1
  end
end

left = Left.new
right = Right.new
seconds = Float(ARGV.fetch(0))
alternate(left, right) while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < seconds
