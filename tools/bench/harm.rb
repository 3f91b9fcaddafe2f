# frozen_string_literal: true

# How much the costliest programs are slowed, as targets and as bystanders of the same binary.
# Each round times two copies of a program by turns, once untraced and once with the first as the
# target. A figure is the mean of the rounds' ratios, with its 95% interval.
#
#   harm.rb [ROUNDS [CASE...]]
require_relative "support/bench"

ROUNDS = Integer(ARGV.fetch(0, 15))
FOLDER = Dir.mktmpdir("rbloupe-harm").tap { |path| at_exit { FileUtils.rm_rf(path) } }
Case = Struct.new(:command, :times, :options, :turns)

def costly(version, *flags, kind) = [Rubies.path(version), *flags, Rigs.workload("costly.rb"), kind]

def page_flips
  File.join(FOLDER, "page_flips").tap do |path|
    system("cc", "-O2", "-o", path, Rigs.workload("page_flips.c"), exception: true)
  end
end

# On one CPU a hand-over is quickest, so that tracing it weighs most, and its time is steady.
ONE_CPU = %w[taskset -c 0].freeze
CASES = {
  "tracepoints" => Case.new(costly("3.4.8", "tracepoints"), 20_000, [], 20),
  "bindings" => Case.new(costly("4.0.6", "--zjit", "bindings"), 2000, [], 50),
  "one_constant" => Case.new(costly("3.4.8", "--yjit", "--yjit-call-threshold=1", "one_constant"),
                             1, []),
  "deep_stack" => Case.new(costly("3.4.8", "--yjit", "deep_stack"), 10_000_000, [], 30),
  "hand_overs" => Case.new([*ONE_CPU, *costly("3.4.8", "hand_overs")], 1000, ["--wall"], 100),
  "hand_overs_on_any_cpu" => Case.new(costly("3.4.8", "hand_overs"), 1000, ["--wall"], 30),
  "hashes" => Case.new(costly("3.4.8", "--yjit", "hashes"), 1_000_000, ["--allocations"], 30),
  "page_flips" => Case.new([page_flips], 10_000, [], 20)
}.then { |all| ARGV.size > 1 ? all.slice(*ARGV.drop(1)) : all }

# Yields the first copy's pid, and the work, which gives the seconds of both.
def twins(one)
  Bench.running(one.command) do |pid, *first|
    Bench.running(one.command) do |_, *second|
      turn = -> { [first, second].map { |to, from| to.puts(one.times) || Float(from.gets) } }
      yield pid, -> { Array.new(one.turns || 1) { turn.call }.transpose.map(&:sum) }
    end
  end
end

def untraced(one) = twins(one) { |_, work| work.call }

# A program that is not Ruby can only be beside a recording of the whole host.
def traced(one)
  twins(one) do |pid, work|
    Bench.recording(*(["-p", pid] if one.command.size > 1), *one.options) { work.call }.first
  end
end

def change(ratios)
  logs = ratios.map { Math.log(_1) }
  mean = logs.sum / logs.size
  error = Math.sqrt(logs.sum { (_1 - mean)**2 } / (logs.size - 1) / logs.size)
  format("%<mean>+.1f%% ± %<margin>.1f", mean: (Math.exp(mean) - 1) * 100, margin: error * 200)
end

# A recording of the whole host needs a Ruby to be there.
rows = Bench.running(costly("3.4.8", "tracepoints")) do
  CASES.map do |name, one|
    rounds = Array.new(ROUNDS) do |round|
      round.odd? ? untraced(one) + traced(one) : (traced(one) + untraced(one)).rotate(2)
    end
    ratios = [[3, 1], [2, 0], [2, 3]].map { |to, from| change(rounds.map { _1[to] / _1[from] }) }
    [name, (Bench.median(rounds.map(&:first)) * 1000).round, *ratios]
  end
end
Bench.table(["Case", "Untraced, ms", "Bystander", "Target", "Target over bystander"], rows)
