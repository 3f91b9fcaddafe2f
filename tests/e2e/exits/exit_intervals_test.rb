# frozen_string_literal: true

require "yaml"
require_relative "../support/apps"
require_relative "../support/serving"
require_relative "../support/tracing"

# An estimate of side exits has its interval wherever it is shown. tools/bench/intervals.rb measures
# how often that holds the truth.
class ExitIntervalsTest < TracingTest
  # Its exits keep the pace of the clock, whatever the speed of the host.
  STEADY = [Rigs.workload("worst_case.rb"), 1, 0.0005].freeze

  def start_steady = start(any_ruby, "--disable-gems", "--yjit", STEADY).tap(&:hear)

  def in_words(interval) = interval.map { _1.to_s.gsub(/\B(?=(\d{3})+$)/, ",") }.join(" to ")

  def assert_around(value, interval)
    assert_operator interval.first, :<, value
    assert_operator interval.last, :>, value
  end

  def history_entry(result)
    rbloupe("history", "add", result.path, "--name", "steady", "--dir", dir)
    YAML.load_file("#{dir}/yjit-stats/steady.yml").values.first
  end

  # How many times the rate the upper end is.
  def reach_in_diff(result)
    pairs = JSON.parse(rbloupe("diff", "--format", "json", result.path, result.path).first)
    pairs["overall"].last["new"].then { _1["interval"].last / _1["value"] }
  end

  slow_test
  def test_reports_the_history_and_diff_give_the_same_interval
    target = start_steady
    result = recording("-p", target.pid, "--budget", 2) { target.say(10) || target.hear }
    total, interval, sites = result.process["exits"].values_at("total", "interval", "sites")
    entry = history_entry(result)

    assert_around total, interval
    assert_around(*sites.first.values_at("count", "interval"))
    %w[summary exits].product([interval, sites.first["interval"]]) do |format, range|
      assert_includes result.report("--format", format).gsub(/\s+/, " "), in_words(range)
    end
    assert_equal interval, entry["side_exits_interval"]
    assert_equal sites.first["interval"], entry.dig("top_exit_site_intervals", 0)
    assert_in_epsilon interval.last.fdiv(total), reach_in_diff(result), 0.01
  end

  def test_the_metrics_have_the_ends_of_the_interval
    target = start_steady
    Serving.run("-p", target.pid, "--budget", 2, "--rotate", "4s") do |serving|
      target.say(60)
      total = Rigs.wait_for("an estimate", seconds: 60) do
        serving.metric("side_exits_total", accuracy: "estimate")&.nonzero?
      end
      ends = %w[low high].map { serving.metric("side_exits_interval_total", bound: _1) }

      assert_around total, ends
    end
  end

  # A fork's count is never exact, so few exits are walked but the first at each site.
  THREADS = <<~'RUBY'
    NAMES = Array.new(50) { "add_#{_1}" }.each { eval("def #{_1}(number) = number + number") }
    def call_all(number) = NAMES.each { send(_1, number) }
    200.times { call_all(1) }
    Process.wait(fork do
      sleep 0.5
      Thread.new { (Thread.current.name = "first") && call_all(2**61) }.join
      20.times { call_all(2**61) }
    end)
  RUBY

  def test_an_exit_that_is_not_walked_keeps_its_own_thread
    result = record("--budget", 50, "--", any_ruby, "--disable-gems", "--yjit", script(THREADS))
    # The report may scale a fork's counts, so these are the recording's own.
    events = rbloupe("convert", result.path, "-").first.lines.map { JSON.parse(_1) }
                                                 .group_by { _1["event"] }
    first = events["thread"].select { _1["name"] == "first" }.map { _1["id"] }
    plus = events["string"].find { _1["bytes"] == "opt_plus" }["id"]
    exits = events["exits"].select { _1["insn"] == plus && first.include?(_1["thread"]) }

    assert_equal(50, exits.sum { _1["count"] })
  end

  slow_test
  def test_a_rails_worker_gets_a_total_and_its_planted_site_an_estimate
    Apps.rails(workers: 1) do |shop|
      shop.load(requests: 1500, seconds: 120, planted: true)
      worker = shop.workers.first
      truth = nil
      exits = recording("-p", worker, "--budget", 6) do
        planted = shop.planted_exits { shop.load(requests: 10**6, seconds: 15, planted: true) }
        truth = planted[worker]
      end.process["exits"]
      site = exits["sites"].find { _1["method"] == Apps::Shop::PLANTED.label }

      assert exits["estimated"], exits.except("sites").inspect
      assert_operator exits["total"], :>, site["count"]
      assert_includes (truth / 2)..(truth * 2), site["count"]
    end
  end
end
