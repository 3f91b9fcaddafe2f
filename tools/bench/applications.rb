# frozen_string_literal: true

# What rbloupe's defaults cost Rails and RuboCop, beside --yjit-stats and --yjit-trace-exits.
#
#   applications.rb [ROUNDS [SECONDS]]
#
# A cost of 1% is below the noise of timing a run, so rbloupe's is added up from its parts.
require_relative "support/races"

ROUNDS = Integer(ARGV.fetch(0, 3))
SECONDS = Float(ARGV.fetch(1, 30))
PEERS = { "plain" => [], "--yjit-stats" => ["--yjit-stats=quiet"],
          "--yjit-trace-exits" => ["--yjit-trace-exits"] }.freeze

def measure_rails
  costs = Races.rails([]) do |shop|
    worker = shop.workers.first
    Array.new(ROUNDS) { Races.shares(worker) { shop.load(requests: 10**9, seconds: SECONDS) }[0] }
  end
  [costs, Races.of_rails(PEERS.values, ROUNDS)]
end

def measure_rubocop
  costs = Array.new(ROUNDS) do
    Races.rubocop([], ["."]) do |pid, _, input|
      Races.shares(pid) { input.close.then { sleep SECONDS } }[0]
    end
  end
  [costs, Races.of_rubocop(PEERS.values, ROUNDS)]
end

rows = { "Rails" => measure_rails, "RuboCop" => measure_rubocop }.map do |name, (costs, races)|
  [name, *costs.transpose.map { Races.percent(_1, 2) },
   *races.transpose.map { Races.percent(_1, 1) }]
end
parts = ["User space", "BPF", "Traps", "rbloupe in all"]
Bench.table(["% of its CPU time", *parts, *PEERS.keys.drop(1)], rows)
