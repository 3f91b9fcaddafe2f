# frozen_string_literal: true

# What `serve` costs the warm shop under full load, as a share of the traced CPU time.
#
#   serve.rb [ROUNDS [SECONDS]]
#
# It traces the shop, and not its clients. The costs are those in its metrics, which are scraped
# every 15 s, and leave out its start. A round of the default length holds the end of one recording.
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"
require_relative "../../tests/e2e/support/push/receiver"
require_relative "../../tests/e2e/support/serving"

ROUNDS = Integer(ARGV.fetch(0, 3))
SECONDS = Float(ARGV.fetch(1, 60))
SCRAPE_SECONDS = 15
START_SECONDS = 5
COMPONENTS = %w[tracer server bpf traps].freeze

def clocks(serving)
  metrics = serving.body("/metrics")
  [Serving.sum(metrics, "cpu_seconds_total"),
   *COMPONENTS.map { Serving.sum(metrics, "own_cpu_seconds_total", component: _1) }]
end

def percents(shop, *options)
  traced, *own = nil
  Serving.run("--pid", shop.pid, *options) do |serving|
    shop.load(requests: 10**9, seconds: START_SECONDS)
    traced, *own = Bench.growth(-> { clocks(serving) }) do
      (SECONDS / SCRAPE_SECONDS).ceil.times do |turn|
        clocks(serving) if turn.positive?
        shop.load(requests: 10**9, seconds: SCRAPE_SECONDS)
      end
    end
  end
  [*own, own.sum].map { 100 * _1 / traced }
end

def round(shop)
  Push::Receiver.run do |receiver|
    { "Defaults" => [], "--pyroscope" => ["--pyroscope", receiver.url],
      "--wall --allocations" => %w[--wall --allocations] }.transform_values { percents(shop, *_1) }
  end
end

rounds = Apps.rails do |shop|
  shop.load(requests: 6000, seconds: 60)
  Array.new(ROUNDS) { round(shop) }
end
rows = rounds.first.keys.map do |name|
  [name, *rounds.map { _1[name] }.transpose.map { Bench.spread(_1, 2) }]
end
Bench.table(["Options", *COMPONENTS.map { "#{_1}, %" }, "All, %"], rows)
