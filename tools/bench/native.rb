# frozen_string_literal: true

# What --native adds to rbloupe's cost on Rails, and how many of its stacks lack no frame.
#
#   native.rb [ROUNDS [SECONDS [WORKERS]]]
#
# Costs are shares of the warm workers' CPU time, and leave out rbloupe's start-up and its report.
# The kernel's timing of BPF counts a little of each trap again, and rbloupe's account does not.
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"

ROUNDS = Integer(ARGV.fetch(0, 3))
SECONDS = Float(ARGV.fetch(1, 30))
WORKERS = Integer(ARGV.fetch(2, 2))
OPTIONS = { "default" => [], "--native" => ["--native"] }.freeze

# Ends the recording.
def whole_share(recorder)
  Bench.signal("INT", recorder.waiter)
  lines = IO.popen([Bench::RBLOUPE, "report", recorder.path, "--format", "collapsed"], &:readlines)
  [lines.grep_v(/\[native frames missing\]/), lines]
    .map { |some| some.sum { _1[/\d+$/].to_i } }.reduce(:fdiv)
end

def measure(shop, options)
  pids = shop.workers
  ((cpu, *parts), whole), report = Bench.recording("--pid", shop.pid, *options) do |recorder|
    read = -> { [pids.sum { Bench.cpu_seconds(_1) }, recorder.user_seconds, recorder.bpf_seconds] }
    [Bench.growth(read) { shop.load(requests: 10**9, seconds: SECONDS) }, whole_share(recorder)]
  end
  parts << report.dig("tracer", "trap_cpu_s")
  own = parts.first + parts.last + report.dig("tracer", "bpf_cpu_s")
  [*[*parts, parts.sum, own].map { _1 / cpu }, whole]
end

rounds = Apps.rails(workers: WORKERS) do |shop|
  shop.load(requests: 3000 * WORKERS, seconds: 600)
  Array.new(ROUNDS) { OPTIONS.values.map { measure(shop, _1) } }
end
rows = OPTIONS.keys.zip(rounds.transpose).map do |name, figures|
  [name, *figures.transpose.map { |shares| Bench.spread(shares.map { 100 * _1 }, 2) }]
end
Bench.table(["%", "User space", "BPF", "Traps", "In all", "By its account", "Whole stacks"], rows)
