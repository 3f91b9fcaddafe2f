# frozen_string_literal: true

# A real Ruby 3.4 that ties a thread's structures in knots, while that thread spins in C. Every
# kind gives it a stack of 4,000 frames. It then says "ready", and ends with its input.
#
#   environments   each frame's environment is its own parent
#   parents        each frame's iseq is its own parent
#   threads        as "environments", in a list of 5,000 made-up threads that loops
#   ractors        the list of Ractors loops
require "fiddle"

FRAME_SIZE = 56
FRAMES = 4000
BLOCK_FRAME = 0x22220001

def word(address) = Fiddle::Pointer.new(address)[0, 8].unpack1("Q")

def poke(address, *words) = Fiddle::Pointer.new(address)[0, 8 * words.size] = words.pack("Q*")

def copy(address, size, times = 1)
  Fiddle.malloc(size * times).tap do |to|
    Fiddle::Pointer.new(to)[0, size * times] = Fiddle::Pointer.new(address)[0, size] * times
  end
end

def spinning_thread
  lock = Fiddle.malloc(8).tap { |address| poke(address, 0) }
  spin = Fiddle::Function.new(Fiddle::Handle::DEFAULT["pthread_spin_lock"], [Fiddle::TYPE_VOIDP], 0)
  thread = Thread.new { spin.call(lock) }
  Thread.pass until thread.status == "sleep"
  word(Fiddle.dlwrap(thread) + 32)
end

def add_made_up_threads(thread, context)
  last = 5000.times.reduce(thread) do |previous, _|
    made_up = copy(thread, 512)
    poke(made_up + 48, own_context = copy(context, 256))
    poke(own_context + 48, made_up)
    poke(made_up + 8, previous)
    poke(previous, made_up)
    made_up
  end
  poke(last, thread)
end

GC.disable
kind = ARGV.fetch(0)
thread = spinning_thread
context = word(thread + 48)
frame = copy(word(context + 16) + FRAME_SIZE, FRAME_SIZE)
if kind == "parents"
  poke(word(word(frame + 16) + 16) + 160, word(frame + 16))
elsif kind != "ractors"
  environment = Fiddle.malloc(24) + 16
  poke(environment - 16, 0, environment, BLOCK_FRAME)
  poke(frame + 32, environment)
end
stack = copy(frame, FRAME_SIZE, FRAMES)
poke(context, stack, FRAMES * FRAME_SIZE / 8, stack)
add_made_up_threads(thread, context) if kind == "threads"
poke(word(thread + 24) + 432, word(thread + 24) + 432) if kind == "ractors"
$stdout.syswrite("ready\n")
$stdin.read
exit!
