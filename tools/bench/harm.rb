# frozen_string_literal: true

# How much the costliest programs are slowed, as targets and as bystanders of the same binary.
#
#   harm.rb [ROUNDS [CASE...]]
require_relative "support/bench"

ROUNDS = Integer(ARGV.fetch(0, 15))
FOLDER = Dir.mktmpdir("rbloupe-harm").tap { |path| at_exit { FileUtils.rm_rf(path) } }
Case = Struct.new(:command, :times, :options)

def costly(version, *flags, kind) = [Rubies.path(version), *flags, Rigs.workload("costly.rb"), kind]

def page_flips
  File.join(FOLDER, "page_flips").tap do |path|
    system("cc", "-O2", "-o", path, Rigs.workload("page_flips.c"), exception: true)
  end
end

# On one CPU a hand-over is quickest, so that tracing it weighs most, and its time is steady.
ONE_CPU = %w[taskset -c 0].freeze
CASES = {
  "tracepoints" => Case.new(costly("3.4.8", "tracepoints"), 400_000, []),
  "bindings" => Case.new(costly("4.0.6", "--zjit", "bindings"), 40_000, []),
  "one_constant" => Case.new(costly("3.4.8", "--yjit", "--yjit-call-threshold=1", "one_constant"),
                             1, []),
  "deep_stack" => Case.new(costly("3.4.8", "--yjit", "deep_stack"), 300_000_000, []),
  "hand_overs" => Case.new([*ONE_CPU, *costly("3.4.8", "hand_overs")], 50_000, ["--wall"]),
  "page_flips" => Case.new([page_flips], 200_000, [])
}.then { |all| ARGV.size > 1 ? all.slice(*ARGV.drop(1)) : all }

def timed(one)
  Bench.running(one.command) do |pid, input, output|
    work = -> { input.puts(one.times) || Float(output.gets) }
    block_given? ? yield(pid, work) : work.call
  end
end

def as_target(one)
  timed(one) do |pid, work|
    next Bench.recording(*one.options) { work.call }.first if one.command.size == 1

    Bench.recording("-p", pid, *one.options) { work.call }.first
  end
end

def as_bystander(one)
  other = one.command.size == 1 ? costly("3.4.8", "tracepoints") : one.command
  Bench.running(other) do |target|
    timed(one) { |_, work| Bench.recording("-p", target, *one.options) { work.call }.first }
  end
end

def change(from, to)
  format("%<percent>+.1f%%, %<ms>+.1f ms", percent: ((to / from) - 1) * 100, ms: to - from)
end

WAYS = { untraced: method(:timed), again: method(:timed), bystander: method(:as_bystander),
         target: method(:as_target) }.freeze

# A recording of the whole host needs a Ruby to be there.
rows = Bench.running(costly("3.4.8", "tracepoints")) do
  CASES.map do |name, one|
    rounds = Array.new(ROUNDS) { WAYS.to_a.shuffle.to_h.transform_values { _1.call(one) } }
    plain, *others = WAYS.keys.map { |way| Bench.median(rounds.map { _1[way] }) * 1000 }
    [name, plain.round(1), *others.map { change(plain, _1) }]
  end
end
Bench.table(["Case", "Untraced, ms", "Untraced again", "As a bystander", "As a target"], rows)
