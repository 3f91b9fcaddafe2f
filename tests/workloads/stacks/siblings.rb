# frozen_string_literal: true

# Many forks run the same methods, whose paths lie side by side in memory. Method N is in file N.
require_relative "probe"

FORKS = 130
GC.start
GC.disable
PATHS = Array.new(8) { |number| "/file#{number}.rb".freeze }.map(&:-@)
PATHS.each_with_index do |path, number|
  RubyVM::InstructionSequence.compile("def step#{number}; Probe.burn(0.0004); end", path, path).eval
end

FORKS.times do
  Process.wait(fork do
    PATHS.each_index.to_a.shuffle.each { |number| send("step#{number}") }
    exit!
  end)
end
