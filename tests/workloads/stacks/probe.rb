# frozen_string_literal: true

# Notes what Ruby says the stack is, and then stays there for long enough to be sampled.
module Probe
  SECONDS = Float(ENV.fetch("PROBE_SECONDS", 0.002))
  @seen = {}

  def self.here(seconds = SECONDS)
    @seen[resumers + frames(caller_locations(1))] = true
    burn(seconds)
    0
  end

  def self.frames(locations)
    locations.reverse.map { |at| [at.label.b, at.path&.b, at.lineno] }
  end

  # Ruby's backtraces end with their fiber. These are the frames that wait for it.
  def self.resumers(thread = Thread.current)
    thread.thread_variable_get(:resumers) || []
  end

  # Calls a fiber's `resume` or an enumerator's `next`, and notes the frames that then wait.
  def self.enter(target, method)
    before = resumers
    label = RUBY_VERSION < "3.4" ? method.to_s : "#{target.class}##{method}"
    target.__send__(wait_in(caller_locations(0), label) && method)
  ensure
    Thread.current.thread_variable_set(:resumers, before)
  end

  def self.wait_in(locations, label)
    waiting = resumers + frames(locations)
    Thread.current.thread_variable_set(:resumers, [*waiting, [label.b, *waiting.last.drop(1)]])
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
