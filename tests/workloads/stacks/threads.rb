# frozen_string_literal: true

# Runs each kind of thread in a method of its own, all at once.
require "zlib"
require_relative "probe"

module Probe
  # Ends the thread's turn often, so that threads swap, and M:N threads move.
  def self.work
    30.times do
      burn(SECONDS)
      sleep 0.001
    end
  end
end

def in_main; Probe.work; end
def in_alpha; Probe.work; end
def in_beta; Probe.work; end
def in_fiber; Probe.work; end
def around_fiber; Probe.work; end
def in_ractor; Probe.work; end
def in_unnamed_ractor; Probe.work; end

# Zlib gives up the GVL while it compresses.
def outside_gvl
  Zlib.deflate(NOISE, Zlib::BEST_COMPRESSION)
end

def named(name)
  Thread.new do
    Thread.current.name = name
    yield
  end
end

NOISE = Random.new(1).bytes(4_000_000)
threads = [named("alpha") { in_alpha }, named("b\u00e9ta") { in_beta },
           named("zlib") { outside_gvl }]
threads << named("host") do
  Fiber.new { in_fiber }.resume
  around_fiber
end
in_main
threads.each(&:join)
if defined?(Ractor)
  ractors = [Ractor.new(name: "worker") { in_ractor }, Ractor.new { in_unnamed_ractor }]
  in_main
  ractors.each { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }
end
