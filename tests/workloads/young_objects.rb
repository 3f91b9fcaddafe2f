# frozen_string_literal: true

# Loops whose objects all die young. It prints Ruby's own count of one of them. Then, for each line
# of input, it runs that loop for so many seconds, and prints how many objects it made.
#
#   young_objects.rb LOOP
require_relative "exact_allocations"

Point = Struct.new(:x)
Plain = Class.new

def three(value)
  first = [value]
  second = [first, value]
  [second, value, value]
end

def six(value)
  first = [value]
  second = [first]
  third = [second]
  fourth = [third]
  fifth = [fourth]
  [fifth]
end

def mixed(value)
  plain = Plain.new
  text = value.to_s
  table = { plain => text }
  point = Point.new(table)
  list = [point, 2, 3, 4, 5, 6, 7, 8]
  block = proc { list }
  Mutex.new && block
end

# The two take a slot of 640 bytes each, and a page has an even number of those.
def large(value)
  first = Array.new(70, value)
  Array.new(71, first)
end

# The GC is started by the text's size, and so always at the same step.
def with_malloc(value)
  text = "x" * 200_000
  40.times { value = [text] }
  20.times { value = Point.new(value) }
end

def run(work, turns)
  turn = 0
  work.call(turn += 1) while turn < turns
end

def cpu = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

$stdout.sync = true
work = method(ARGV.fetch(0))
run(work, 100)
ExactAllocations.start
run(work, 500)
puts ExactAllocations.finish
$stdin.each_line do |seconds|
  stop = cpu + Float(seconds)
  before = GC.stat(:total_allocated_objects)
  run(work, 2000) while cpu < stop
  puts GC.stat(:total_allocated_objects) - before
end
