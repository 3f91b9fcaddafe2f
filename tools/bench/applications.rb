# frozen_string_literal: true

# What rbloupe's defaults cost Rails and RuboCop, beside --yjit-stats and --yjit-trace-exits.
#
#   applications.rb [ROUNDS [SECONDS]]
#
# A cost of 1% is below the noise of timing a run, so rbloupe's is added up from its parts. The
# peers do the same work as a plain run on one core with it, so that both meet the same noise.
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"

ROUNDS = Integer(ARGV.fetch(0, 3))
SECONDS = Float(ARGV.fetch(1, 30))
REQUESTS = 600
PEERS = { "plain" => [], "--yjit-stats" => ["--yjit-stats=quiet"],
          "--yjit-trace-exits" => ["--yjit-trace-exits"] }.freeze
HOOK = <<~RUBY
  at_exit { File.write("cpu", Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)) }
  $stdout.syswrite("ready\\n") && $stdin.gets
  IO.for_fd(2, autoclose: false).reopen(File::NULL, "w")
RUBY

def percent(shares, digits) = Bench.spread(shares.map { 100 * _1 }, digits)

def pin(pid) = system("taskset", "-apc", "0", pid.to_s, out: File::NULL, exception: true)

# rbloupe's CPU time in user space, in BPF and in traps, as shares of the process's during the
# block. Its start-up and its report are left out: they do not grow with the time traced.
def shares(pid, &work)
  (cpu, *parts), report = Bench.recording("--pid", pid) do |recorder|
    read = -> { [Bench.cpu_seconds(pid), recorder.user_seconds, recorder.bpf_seconds] }
    Bench.growth(read, &work)
  end
  raise "exits were not counted" unless report.dig("processes", 0, "exits", "probes", "windows")

  [*parts, report.dig("tracer", "trap_cpu_s")].then { [*_1, _1.sum] }.map { _1 / cpu }
end

# Yields what each of `openers` yields, all at once.
def together(openers, opened = [], &block)
  return block.call(opened) if openers.empty?

  openers.first.call { |one| together(openers.drop(1), [*opened, one], &block) }
end

# Runs the jobs, which give their CPU time, side by side. Gives how much more each peer took.
def race(jobs)
  plain, *others = jobs.map { Thread.new(&_1) }.map(&:value)
  others.map { (_1 / plain) - 1 }
end

def rails(flags)
  Apps.rails(flags: flags, workers: 1) do |shop|
    shop.load(requests: 2 * REQUESTS, seconds: 600)
    yield shop
  end
end

def rails_job(shop)
  pin(worker = shop.workers.first)
  read = -> { [Bench.cpu_seconds(worker)] }
  -> { Bench.growth(read) { shop.load(requests: REQUESTS, seconds: 600, clients: 2) }.first }
end

def measure_rails
  costs = rails([]) do |shop|
    worker = shop.workers.first
    Array.new(ROUNDS) { shares(worker) { shop.load(requests: 10**9, seconds: SECONDS) } }
  end
  shops = PEERS.values.map { |flags| ->(&block) { rails(flags, &block) } }
  [costs, together(shops) { |all| Array.new(ROUNDS) { race(all.map { rails_job(_1) }) } }]
end

# Yields its pid before it has loaded RuboCop, and a lambda that starts it and gives its CPU time.
def rubocop(flags, files = Apps::LINTED)
  Dir.mktmpdir do |folder|
    File.write(hook = File.join(folder, "hook.rb"), HOOK)
    command = Apps.rubocop(flags: ["-C", folder, "-r", hook, *flags], files: files)
    Bench.running(command) do |pid, input, output|
      yield [pid, -> { input.close.then { output.read && File.read("#{folder}/cpu").to_f } }, input]
    end
  end
end

def measure_rubocop
  costs = Array.new(ROUNDS) do
    rubocop([], ["."]) { |pid, _, input| shares(pid) { input.close.then { sleep SECONDS } } }
  end
  runs = PEERS.values.map { |flags| ->(&block) { rubocop(flags, &block) } }
  [costs, Array.new(ROUNDS) { together(runs) { |all| race(all.map { pin(_1[0]) && _1[1] }) } }]
end

rows = { "Rails" => measure_rails, "RuboCop" => measure_rubocop }.map do |name, (costs, races)|
  [name, *costs.transpose.map { percent(_1, 2) }, *races.transpose.map { percent(_1, 1) }]
end
parts = ["User space", "BPF", "Traps", "rbloupe in all"]
Bench.table(["% of its CPU time", *parts, *PEERS.keys.drop(1)], rows)
