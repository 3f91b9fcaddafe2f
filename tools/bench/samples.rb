# frozen_string_literal: true

# What one sample of a 200-frame stack costs rbloupe, rbspy and stackprof, and what one costs that
# lands on a process that is not Ruby.
#
#   samples.rb [ROUNDS]
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"

ROUNDS = Integer(ARGV.fetch(0, 5))
FRAMES = 200
SECONDS = 4
RATE = 99
# rbspy cannot keep up with more, and would skip samples.
RBSPY_RATE = 19
PERF_EVENT_PROGRAM = 7
STACKPROF = <<~RUBY.freeze
  require "stackprof"
  trap("USR2") { StackProf.stop || StackProf.start(mode: :wall, interval: #{1_000_000 / RATE}, raw: true) }
  load ARGV.shift
RUBY

# The target. `held` is for how long it has been kept from running.
Target = Struct.new(:pid, :output) do
  def held = Process.kill("USR1", pid) && Float(output.gets)

  # By how much it was held up for longer in each second under the block's profiler than just
  # before, and how fast the readings that the profiler gives have grown meanwhile.
  def compare
    quiet, = rates(-> { [] })
    held, *readings = yield ->(read) { sleep(1).then { rates(read) } }
    [held - quiet, *readings]
  end

  def rates(read)
    elapsed, *grown = Bench.growth(-> { [Rigs.now, held, *read.call] }) { sleep SECONDS }
    grown.map { _1 / elapsed }
  end
end

# Each gives the seconds of CPU that a sample took, and for how long it held the target up.
def rbloupe(target)
  held, user, bpf = target.compare do |measure|
    Bench.recording("--pid", target.pid) do |recorder|
      measure.call(-> { [recorder.user_seconds, recorder.bpf_seconds] })
    end.first
  end
  [(user + bpf) / RATE, held / RATE, bpf / RATE]
end

def rbspy(target, *options)
  held, cpu = target.compare do |measure|
    Dir.mktmpdir do |folder|
      pid = spawn(Bench.rbspy, "record", "--pid", target.pid.to_s, "--rate", RBSPY_RATE.to_s,
                  "--silent", "--file", "#{folder}/out", "--raw-file", "#{folder}/raw", *options,
                  %i[out err] => File::NULL)
      Bench.interrupting(Process.detach(pid)) { measure.call(-> { [Bench.cpu_seconds(pid)] }) }
    end
  end
  raise "rbspy could not keep its rate" if cpu > 0.9

  [cpu / RBSPY_RATE, held / RBSPY_RATE]
end

# It runs inside the target, so its CPU time is the time for which it holds that up.
def stackprof(target)
  held, = target.compare do |measure|
    Process.kill("USR2", target.pid)
    measure.call(-> { [] }).tap { Process.kill("USR2", target.pid) }
  end
  [held / RATE] * 2
end

def microseconds(rounds, index) = Bench.spread(rounds.map { _1[index] * 1e6 })

def on_target(*options)
  command = [Apps.with_gems, *options, Rigs.workload("deep_spin.rb"), FRAMES]
  Bench.running(command) { |pid, _, output| yield Target.new(pid, output) }
end

# stackprof has a process of its own, since rbspy takes a library that it loads for the VM.
def round
  on_target do |target|
    { "rbloupe" => rbloupe(target), "rbspy" => rbspy(target),
      "rbspy --nonblocking" => rbspy(target, "--nonblocking") }
  end.merge("stackprof" => on_target("-e", STACKPROF) { stackprof(_1) })
end

def compare_profilers
  rounds = Array.new(ROUNDS) { round }
  rows = rounds.first.keys.map do |name|
    own = rounds.map { _1[name] }
    times = rounds.map { _1[name][0] / _1["rbloupe"][0] }
    [name, microseconds(own, 0), Bench.spread(times), microseconds(own, 1)]
  end
  Bench.table(["Profiler", "CPU a sample, µs", "Times rbloupe's", "Target held up, µs"], rows)
  puts "", "Of rbloupe's, in BPF: #{microseconds(rounds.map { _1["rbloupe"] }, 2)} µs"
end

def stranger_ns(rate)
  Bench.time_bpf
  Bench.running("sh", "-c", "echo ready; while :; do :; done") do
    Bench.recording("--rate", rate) do |recorder|
      read = -> { recorder.programs.find { _1["prog_type"] == PERF_EVENT_PROGRAM } }
      ns, runs = Bench.growth(-> { read.call.values_at("run_time_ns", "run_cnt") }) { sleep 2 }
      ns.fdiv(runs)
    end.first
  end
end

compare_profilers
rates = [RATE, 999, 9999]
rounds = Array.new(ROUNDS) { rates.map { stranger_ns(_1) } }
Bench.table(["Rate, Hz", *rates],
            [["A sample that is not of Ruby, ns", *rounds.transpose.map { Bench.spread(_1, 0) }]])
