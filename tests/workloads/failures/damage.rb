# frozen_string_literal: true

# Damages its own frame or iseq in the way that ARGV[0] names, so that the walker is led to a
# secret. It spins for a moment, and repairs it. The offsets are those of Ruby 3.3 to 4.0.
require "fiddle"

SECRET = (ENV.fetch("SECRET") * 40)
SECRET_BYTES = Fiddle::Pointer[SECRET].to_i
FRAME_SIZE = 56
PC = 0
ISEQ = BODY = 16
ENVIRONMENT = 32
PATH = 64
LABEL = 80

def word(address) = Fiddle::Pointer.new(address)[0, 8].unpack1("Q")

def poke(address, value) = Fiddle::Pointer.new(address)[0, 8] = [value].pack("Q")

def frame_of(label)
  context = word(word(Fiddle.dlwrap(Thread.current) + 32) + 48)
  stack_end = word(context) + (8 * word(context + 8))
  (2..).lazy.map { |depth| stack_end - (depth * FRAME_SIZE) }.find do |frame|
    iseq = word(frame + ISEQ)
    iseq.nonzero? && Fiddle.dlunwrap(word(word(iseq + BODY) + LABEL)) == label
  end
end

def spin
  clock = Process::CLOCK_THREAD_CPUTIME_ID
  stop = Process.clock_gettime(clock) + 0.1
  nil while Process.clock_gettime(clock) < stop
end

# New values by address. A wrong label alone would fail no walk, so its path does that afterwards.
# The pc moves as well, within its instruction, or a name from an earlier sample would still hold.
def changes(kind, frame)
  iseq = word(frame + ISEQ)
  body = word(iseq + BODY)
  { "iseq" => { frame + ISEQ => Fiddle.dlwrap(SECRET) },
    "environment" => { frame + ENVIRONMENT => SECRET_BYTES + 64 },
    "pointer" => { frame + ISEQ => SECRET.unpack1("Q") },
    "body" => { iseq + BODY => SECRET_BYTES },
    "label" => { body + PATH => Fiddle.dlwrap(Object), body + LABEL => Fiddle.dlwrap(SECRET) } }
    .fetch(kind).merge(frame + PC => word(frame + PC) - 8)
end

def damage(wanted)
  before = wanted.to_h { |address, _| [address, word(address)] }
  wanted.each { |address, value| poke(address, value) }
  spin
  before.reverse_each { |address, value| poke(address, value) }
end

def victim(kind)
  wanted = changes(kind, frame_of("victim"))
  damage(wanted)
end

def nest(depth, kind) = depth.zero? ? victim(kind) : nest(depth - 1, kind)

GC.disable
nest(Integer(ARGV.fetch(1, 0)), ARGV[0])
