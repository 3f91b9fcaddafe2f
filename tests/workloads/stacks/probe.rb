# frozen_string_literal: true

# Notes what Ruby says the stack is, and then stays there for long enough to be sampled.
module Probe
  SECONDS = 0.002
  @seen = {}

  def self.here(seconds = SECONDS)
    frames = caller_locations(1).reverse.map { |at| [at.label.b, at.path&.b, at.lineno] }
    @seen[frames] = true
    burn(seconds)
    0
  end

  def self.burn(seconds)
    deadline = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
    spin while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < deadline
  end

  def self.spin
    turn = 0
    turn += 1 while turn < 20_000
    turn
  end

  def self.save(path)
    File.binwrite(path, Marshal.dump([RUBY_VERSION, @seen.keys]))
  end
end
