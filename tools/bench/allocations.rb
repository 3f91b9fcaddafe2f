# frozen_string_literal: true

# What --allocations costs Rails and RuboCop and how far off it is, beside stackprof's object mode.
#
#   allocations.rb [ROUNDS [SECONDS]]
#
# rbloupe's cost is added up from its parts, and has its samples and exit probes in it. stackprof
# takes one object in 1,000, and does the same work as a plain run on one core with it.
require_relative "support/races"
require_relative "../../tests/e2e/support/allocation_shares"

ROUNDS = Integer(ARGV.fetch(0, 3))
SECONDS = Float(ARGV.fetch(1, 30))
STACKPROF = <<~RUBY
  require "stackprof"
  StackProf.start(mode: :object, interval: 1000, raw: true)
  Process.singleton_class.prepend(Module.new do
    def _fork = super.tap { StackProf.start(mode: :object, interval: 1000, raw: true) if _1.zero? }
  end)
RUBY

def error_of(exact, process) = AllocationShares.worst(exact, process["allocations"]).last

def measure_rails
  Races.rails([], env: { "SHOP_ALLOCATIONS" => 1 }) do |shop|
    runs = Array.new(ROUNDS) do
      Races.shares(shop.workers.first, "--allocations") do
        shop.load(requests: 10**9, seconds: SECONDS)
      end
    end
    shop.fetch("/allocations/start")
    shop.load(requests: 200)
    exact = JSON.parse(shop.fetch("/allocations/finish"))
    runs.map { |shares, report| [shares.last, error_of(exact, report["processes"].first)] }
  end
end

# The cost is of a long run, and the error of one that Ruby has the memory to count.
def measure_rubocop
  counted, = Open3.capture2(*Apps.rubocop(flags: ["-r", Rigs.workload("lint_exactly.rb")]))
  Array.new(ROUNDS) do
    shares, = Races.rubocop([], ["."]) do |pid, _, input|
      Races.shares(pid, "--allocations") { input.close.then { sleep SECONDS } }
    end
    _, report = Races.rubocop([]) do |pid, run|
      Bench.recording("--allocations", "-p", pid) { run.call }
    end
    [shares.last, error_of(JSON.parse(counted.lines.last), report["processes"].first)]
  end
end

Dir.mktmpdir do |folder|
  File.write(preload = File.join(folder, "stackprof_objects.rb"), STACKPROF)
  peers = [[], ["-r", preload]]
  measured = { "Rails" => [measure_rails, Races.of_rails(peers, ROUNDS)],
               "RuboCop" => [measure_rubocop, Races.of_rubocop(peers, ROUNDS)] }
  rows = measured.map do |name, (runs, races)|
    costs, errors = runs.transpose
    [name, Races.percent(costs, 2), Races.percent(races.flatten, 1), Bench.spread(errors)]
  end
  Bench.table(["", "rbloupe, % of CPU time", "stackprof", "Worst site, in points"], rows)
end
