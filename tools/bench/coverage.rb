# frozen_string_literal: true

# What a default recording of the whole host says of each busy worker's side exits, and its cost.
#
#   coverage.rb [RUNS [SECONDS]]
#
# The cost is rbloupe's own account, as a share of all traced CPU time, without its start-up.
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"

RUNS = Integer(ARGV.fetch(0, 5))
SECONDS = Float(ARGV.fetch(1, 30))

def percent(share, digits = 1) = format("%.#{digits}f%%", 100 * share)

def estimate(exits)
  total = exits["total"] or return ["none", "", percent(exits["coverage"])]

  [total, exits["interval"].map { format("%+.0f%%", 100 * (_1.fdiv(total) - 1)) }.join(" to "),
   percent(exits["coverage"])]
end

def run(shop)
  (user,), report = Bench.recording do |recorder|
    Bench.growth(-> { [recorder.user_seconds] }) { shop.load(requests: 10**9, seconds: SECONDS) }
  end
  workers = report["processes"].select { shop.workers.include?(_1["pid"]) }
  cpu = report["processes"].sum { _1["cpu_s"] }
  costs = [user, *report["tracer"].values_at("bpf_cpu_s", "trap_cpu_s")].map { _1 / cpu }
  workers.map { [*estimate(_1["exits"]), *[*costs, costs.sum].map { |cost| percent(cost, 2) }] }
end

rows = Apps.rails do |shop|
  shop.load(requests: 6000, seconds: 60)
  Array.new(RUNS) { run(shop) }
end
Bench.table(["Total", "Interval", "Watched", "User space", "BPF", "Traps", "Cost"], rows.flatten(1))
