# frozen_string_literal: true

# Parks so many fibers under a scheduler, in a sleep, a queue and a read by turns, and one that an
# Enumerator has. It says "ready", and ends when its input does.
class Scheduler
  def fiber(&block) = Fiber.new(blocking: false, &block).tap(&:resume)
  def kernel_sleep(*) = park
  def block(*) = park
  def io_wait(*) = park
  def unblock(*) = nil

  def close
    $stdout.syswrite("ready\n")
    $stdin.read
    exit!(0)
  end

  private

  def park = (@parked ||= []).push(Fiber.current) && Fiber.yield
end

QUEUE = Queue.new
PIPE = IO.pipe

def napping = sleep(1000)
def queueing = QUEUE.pop
def reading = PIPE.first.read(1)
def counting(numbers) = numbers << 1

NUMBERS = Enumerator.new { counting(_1) }.tap(&:next)
Fiber.set_scheduler(Scheduler.new)
%i[napping queueing reading].cycle.first(Integer(ARGV[0])).each do |method|
  Fiber.schedule { send(method) }
end
