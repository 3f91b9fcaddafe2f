# frozen_string_literal: true

# How close a default recording's endpoints are to the shop's own clocks, and whether `diff` finds
# one that is 30% slower.
#
#   endpoints.rb [SECONDS [ENDPOINT...]]
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"

SECONDS = Float(ARGV.fetch(0, 30))
SLOWER = ARGV.size > 1 ? ARGV.drop(1) : %w[ProductsController#index OrdersController#index]
FOLDER = Dir.mktmpdir.tap { |folder| at_exit { FileUtils.rm_r(folder) } }

def load(shop, seconds) = shop.load(requests: 10**9, seconds: seconds, clients: 10)

# Gives what the block does, and the report.
def record(name, env: {}, workers: 2)
  Apps.rails(env: env, workers: workers) do |shop|
    shop.load(requests: 2500 * workers, seconds: 60)
    Bench.recording("--pid", shop.pid, keep: File.join(FOLDER, "#{name}.rbl")) { yield shop }
  end
end

truth, report = record("clocks", env: { "SHOP_CLOCKS" => "1" }, workers: 1) do |shop|
  shop.cpu_shares { load(shop, SECONDS) }
end
samples = report["endpoints"].to_h { _1.values_at("name", "samples") }
all = report["processes"].sum { _1["samples"] }
inside = report["methods"].find { _1["method"] == "Rails::Engine#call" }["total"]
named = report["endpoints"].sum { _1["name"].match?(/Controller#/) ? _1["samples"] : 0 }
Bench.table(["Endpoint", "Own clocks, %", "Samples, %"],
            truth.map do |name, share|
              [name, share.round(1), (100.0 * samples[name] / all).round(1)]
            end)
puts "", "#{(100.0 * named / inside).round(1)}% of the samples inside requests have their action."

record("before") { load(_1, SECONDS) }
[nil, *SLOWER].each do |name|
  record("after", env: { "SHOP_SLOWER" => name }) { load(_1, SECONDS) }
  text = IO.popen([Bench::RBLOUPE, "diff", "before.rbl", "after.rbl"], chdir: FOLDER, &:read)
  puts "", "#{name || "Nothing"} made slower:", text[/^[^\n]* beyond noise.*?\n\n/m]
end
