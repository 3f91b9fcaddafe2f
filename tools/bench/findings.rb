# frozen_string_literal: true

# Whether each problem that is planted in the shop is its first finding, and what its cure gains.
#
#   findings.rb [REQUESTS [PROBLEM...]]
#
# The shop with the problem and the shop with its cure answer the same requests on one core, side
# by side, so that both meet the same noise. The gain is a share of the first one's CPU time.
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"

REQUESTS = Integer(ARGV.fetch(0, 4000))
NAMES = ARGV.size > 1 ? ARGV.drop(1) : [*Apps::PROBLEMS.keys, "none"]

def race(shops, requests)
  threads = shops.map do |shop|
    read = -> { [Bench.cpu_seconds(shop.workers.first)] }
    Thread.new { Bench.growth(read) { shop.load(requests: requests, seconds: 600) }.first }
  end
  threads.map(&:value)
end

def measure(shops)
  race(shops, REQUESTS / 2)
  workers = shops.map { _1.workers.first }
  workers.each { system("taskset", "-apc", "0", _1.to_s, out: File::NULL, exception: true) }
  (with, without), report = Bench.recording("--pid", workers.first) { race(shops, REQUESTS) }
  warn JSON.pretty_generate(report.slice("findings")) if ENV["VERBOSE"]
  [report.fetch("findings").first || {}, 100 * (1 - (without / with))]
end

def row(name)
  problems = name == "none" ? [nil, nil] : [name, "#{name}_fixed"]
  first, gain = Apps.rails(workers: 1, env: { "SHOP_PROBLEM" => problems.first }) do |shop|
    Apps.rails(workers: 1, env: { "SHOP_PROBLEM" => problems.last }) { measure([shop, _1]) }
  end
  is_right = first.values_at("kind", "line") == Apps::PROBLEMS.fetch(name, [nil, nil])
  [name, first["kind"], is_right ? "yes" : "no", first["cost_percent"], gain.round(1)]
end

Bench.table(["Problem", "First finding", "As planted", "Cost, %", "Gain, %"], NAMES.map { row(_1) })
