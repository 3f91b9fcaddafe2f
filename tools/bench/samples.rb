# frozen_string_literal: true

# What one sample of a 200-frame stack costs rbloupe, rbspy and stackprof under YJIT, where the
# stack is fixed and where it keeps changing. Also what one costs that is not of Ruby.
#
#   samples.rb [ROUNDS]
#
# rbloupe has its default options, and its cost is all its time in BPF and in user space, over the
# samples. "Copying" is one system call that copies the frames and their values, and names nothing.
# A shallow stack shows the part of rbloupe's cost that no faster walk could save.
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"

ROUNDS = Integer(ARGV.fetch(0, 5))
FRAMES = 200
SHALLOW = 6
SECONDS = 4
# Until then most names are new.
WARM_SECONDS = 3
RATE = 99
# rbspy cannot keep up with more, and would skip samples.
RBSPY_RATE = 19
PERF_EVENT_PROGRAM = 7
STACKPROF = <<~RUBY.freeze
  require "stackprof"
  trap("USR2") { StackProf.stop || StackProf.start(mode: :wall, interval: #{1_000_000 / RATE}, raw: true) }
  load ARGV.shift
RUBY

Cost = Struct.new(:cpu, :held, :bpf)

# A deep_spin.rb. `held` is for how long it has been kept from running.
Tower = Struct.new(:pid, :output) do
  def held = Process.kill("USR1", pid) && Float(output.gets)
end

# How fast the target's CPU time, the time that it is held up, and the block's readings grow.
def rates(target, seconds = SECONDS)
  read = -> { [Rigs.now, Bench.cpu_seconds(target.pid), target.held, *yield] }
  elapsed, *grown = Bench.growth(read) { sleep seconds }
  grown.map { _1 / elapsed }
end

def held_untraced(target) = rates(target, 1) { [] }.last

def rbloupe(target)
  quiet = held_untraced(target)
  cpu, held, user, bpf = Bench.recording("--pid", target.pid) do |recorder|
    sleep WARM_SECONDS
    rates(target) { [recorder.user_seconds, recorder.bpf_seconds] }
  end.first
  Cost.new(*[user + bpf, held - quiet, bpf].map { _1 / (RATE * cpu) })
end

def rbspy(target, *options)
  quiet = held_untraced(target)
  _, held, cpu = Dir.mktmpdir do |folder|
    pid = spawn(Bench.rbspy, "record", "--pid", target.pid.to_s, "--rate", RBSPY_RATE.to_s,
                "--silent", "--file", "#{folder}/out", "--raw-file", "#{folder}/raw", *options,
                %i[out err] => File::NULL)
    Bench.interrupting(Process.detach(pid)) do
      sleep 1
      rates(target) { [Bench.cpu_seconds(pid)] }
    end
  end
  raise "rbspy could not keep its rate" if cpu > 0.9

  Cost.new(cpu / RBSPY_RATE, (held - quiet) / RBSPY_RATE)
end

# It runs inside the target, so its CPU time is the time for which it holds that up.
def stackprof(target)
  quiet = held_untraced(target)
  Process.kill("USR2", target.pid)
  Cost.new(*[(rates(target) { [] }.last - quiet) / RATE] * 2)
end

# Copies a Tower's stack as it is at one moment, with process_vm_readv.
module Copy
  CALL = 310
  # In Ruby 3.3: RTypedData's data, rb_thread_t's ec, and rb_control_frame_t's sp.
  THREAD_DATA = 32
  THREAD_EC = 48
  FRAME_SP = 8

  module_function

  def ranges(target)
    thread = Process.kill("HUP", target.pid) && Integer(target.output.gets)
    sleep 0.01
    File.open("/proc/#{target.pid}/mem") do |memory|
      word = ->(address) { memory.pread(8, address).unpack1("Q") }
      context = word[word[thread + THREAD_DATA] + THREAD_EC]
      stack, words, cfp = memory.pread(24, context).unpack("Q3")
      [stack, word[cfp + FRAME_SP] - stack, cfp, stack + (8 * words) - cfp]
    end
  end

  def seconds(pid, ranges)
    size = ranges[1] + ranges[3]
    copy = "\0" * (size + 1)
    vectors = [[copy, size].pack("PQ"), ranges.pack("Q*")]
    local, remote = vectors.map { [_1].pack("P").unpack1("Q") }
    began = Rigs.now
    raise "the copy is short" if syscall(CALL, pid, local, 1, remote, 2, 0) != size

    Rigs.now - began
  end

  # Less the time of a call that copies nothing.
  def cost(target)
    ranges = ranges(target)
    whole, empty = Array.new(RATE) do
      [ranges, [0] * 4].map { |each| sleep(0.5 / RATE) && seconds(target.pid, each) }
    end.transpose
    Cost.new(Bench.median(whole) - Bench.median(empty))
  end
end

def on_tower(kind, *options, frames: FRAMES)
  command = [Apps.with_gems, "--yjit", *options, Rigs.workload("deep_spin.rb"), frames, kind]
  Bench.running(command) { |pid, _, output| yield Tower.new(pid, output) }
end

def outsiders(target)
  { "rbloupe" => rbloupe(target), "rbspy" => rbspy(target),
    "rbspy --nonblocking" => rbspy(target, "--nonblocking") }
end

# stackprof has a process of its own, since rbspy takes a library that it loads for the VM.
def tower_round(kind)
  on_tower(kind) { outsiders(_1).merge("Copying" => Copy.cost(_1)) }
    .merge("stackprof" => on_tower(kind, "-e", STACKPROF) { stackprof(_1) },
           "rbloupe, #{SHALLOW} frames" => on_tower(kind, frames: SHALLOW) { rbloupe(_1) })
end

def microseconds(costs, field) = costs.first[field] && Bench.spread(costs.map { _1[field] * 1e6 })

def compare(title, rounds)
  rows = rounds.first.keys.map do |name|
    costs = rounds.map { _1[name] }
    [name, microseconds(costs, :cpu), microseconds(costs, :bpf),
     Bench.spread(rounds.map { _1[name].cpu / _1["rbloupe"].cpu }, 2), microseconds(costs, :held)]
  end
  Bench.table([title, "CPU a sample, µs", "In BPF, µs", "Times rbloupe's", "Target held up, µs"],
              rows)
end

def stranger_ns(rate)
  Bench.running("sh", "-c", "echo ready; while :; do :; done") do
    Bench.recording("--rate", rate) do |recorder|
      read = -> { recorder.programs.find { _1["prog_type"] == PERF_EVENT_PROGRAM } }
      ns, runs = Bench.growth(-> { read.call.values_at("run_time_ns", "run_cnt") }) { sleep 1 }
      ns.fdiv(runs)
    end.first
  end
end

Bench.time_bpf
%w[fixed changing].each { |kind| compare(kind.capitalize, Array.new(ROUNDS) { tower_round(kind) }) }
speeds = [RATE, 999, 9999]
rounds = Array.new(ROUNDS) { speeds.map { stranger_ns(_1) } }
Bench.table(["Rate, Hz", *speeds],
            [["A sample that is not of Ruby, ns", *rounds.transpose.map { Bench.spread(_1, 0) }]])
