# frozen_string_literal: true

# How often the default's 95% interval holds the true number of side exits.
#
#   intervals.rb [RUNS [SECONDS [WORKLOAD...]]]
#
# A workload is a pattern of tests/workloads/exit_patterns.rb, which is recorded from its start on
# Ruby 3.4.8, or on the one named after an @. Or it is "rails": the site that the shop has planted.
require "json"
require "open3"
require "tmpdir"
require_relative "../../tests/e2e/support/apps"

RBLOUPE = ENV.fetch("RBLOUPE", File.join(Rigs::CHECKOUT, "build/rbloupe"))
RUNS = Integer(ARGV.fetch(0, 20))
SECONDS = Float(ARGV.fetch(1, 8))
WORKLOADS = %w[rails steady periodic small_bursts bursts hidden_bursts brief_bursts steady@4.0.6
               hidden_bursts@4.0.6].freeze
ROW = "%-22<name>s %7<inside>s %7<totals>s %11<wrong>s %14<ratios>s %9<width>s %9<coverage>s"

# `total` is nil where the report gives none.
Result = Struct.new(:truth, :total, :interval, :coverage) do
  def inside? = interval && truth.between?(*interval)
  def ratio = total.fdiv(truth)
  def half_width = (interval.last - interval.first) / 2.0 / total
end

def recorded
  Dir.mktmpdir do |folder|
    said = yield [RBLOUPE, "record", "--silent", "--raw-file", "#{folder}/run.rbl",
                  "--format", "json", "-o", "#{folder}/run.json"]
    [JSON.parse(File.read("#{folder}/run.json")).fetch("processes"), said]
  end
end

def pattern(name, ruby = "3.4.8")
  command = [Rubies.path(ruby), "--yjit", Rigs.workload("exit_patterns.rb"), name, SECONDS.to_s]
  Array.new(RUNS) do
    processes, truth = recorded { Open3.capture3(*_1, "--", *command).first }
    Result.new(Integer(truth), *processes.first["exits"].values_at("total", "interval", "coverage"))
  end
end

def under_load(shop, record)
  Open3.popen3(*record, "--pid", shop.pid.to_s) do |_, _, messages, waiter|
    Rigs.read_until_live(messages)
    shop.planted_exits { shop.load(requests: 1_000_000, seconds: SECONDS, planted: true) }
  ensure
    Process.kill("INT", waiter.pid)
    waiter.join
  end
end

def planted_site(exits, truth)
  site = exits["sites"].find { _1["method"] == Apps::Shop::PLANTED.label } || {}
  Result.new(truth, exits["total"] && site["count"], site["interval"], exits["coverage"])
end

# One worker's figures from each run.
def rails
  Apps.rails do |shop|
    shop.load(requests: 6000, seconds: 60, planted: true)
    Array.new(RUNS) do
      processes, truths = recorded { under_load(shop, _1) }
      pid, truth = truths.first
      planted_site(processes.find { _1["pid"] == pid }["exits"], truth)
    end
  end
end

def median_percent(shares)
  shares.empty? ? "" : format("%.1f%%", 100 * shares.sort[shares.size / 2])
end

def print_row(name, results)
  totals = results.select(&:total)
  ratios = totals.map(&:ratio)
  puts format(ROW, name: name, inside: "#{results.count(&:inside?)}/#{results.size}",
                   totals: totals.size, wrong: ratios.count { !_1.between?(0.5, 2) },
                   ratios: ratios.minmax.compact.map { format("%.2f", _1) }.join(" to "),
                   width: median_percent(totals.map(&:half_width)),
                   coverage: median_percent(results.map(&:coverage)))
end

$stdout.sync = true
puts format(ROW, name: "workload", inside: "inside", totals: "totals", wrong: "wrong by 2",
                 ratios: "total/truth", width: "+-", coverage: "coverage")
(ARGV.size > 2 ? ARGV.drop(2) : WORKLOADS).each do |name|
  print_row(name, name == "rails" ? rails : pattern(*name.split("@")))
end
