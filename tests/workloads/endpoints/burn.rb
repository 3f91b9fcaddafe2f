# frozen_string_literal: true

# Uses CPU time under a frame whose file is named for the endpoint that it should be counted for.
module Burn
  CODE = Hash.new do |known, name|
    known[name] = RubyVM::InstructionSequence.compile("proc { Burn.spin(_1) }", "<#{name}>").eval
  end

  def self.as(name, seconds = 0.03) = CODE[name].call(seconds)

  def self.spin(seconds)
    stop = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
    nil while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < stop
  end
end
