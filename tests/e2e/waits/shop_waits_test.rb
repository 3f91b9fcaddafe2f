# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/cpu_limits"
require_relative "../support/tracing"

# Each wait that is planted in the Rails shop is its first finding.
class ShopWaitsTest < TracingTest
  MIX = Apps::Shop::MIX

  def test_an_n_plus_one_query_is_found_with_its_count
    Apps.rails_on_postgres(workers: 1, preempts: false) do |shop|
      shop.load(requests: 300, only: %i[many_queries many_queries_fixed])
      planted, cured = %i[many_queries many_queries_fixed].map do |path|
        under_load(shop, path, clients: 2, seconds: 6)
      end
      first = assert_first("many_queries", planted)

      assert_in_delta 20, first["per_request"], 4
      assert_match(/queries in each DelaysController#many_queries, through activerecord/,
                   first["text"])
      assert_equal [first["line"], "io", "activerecord"],
                   planted.json["wait_lines"].first.values_at("line", "kind", "gem")
      refute_includes cured.json["findings"].map { _1["kind"] }, "n_plus_one"
    end
  end

  # The database takes the CPU as each query is sent, and has answered before the thread goes on.
  slow_test
  def test_an_n_plus_one_query_is_found_when_no_query_waits_for_io
    CpuLimits.on_one_cpu do
      Apps.rails_on_postgres(workers: 1) do |shop|
        shop.load(requests: 100, only: :many_queries)
        found = under_load(shop, :many_queries, clients: 2, seconds: 6).json["findings"]

        assert_in_delta 20, found.find { _1["kind"] == "n_plus_one" }&.fetch("per_request").to_f, 4
      end
    end
  end

  def test_a_slow_upstream_a_hog_and_a_cpu_limit_are_found
    Apps.rails(workers: 1) do |shop|
      shop.load(requests: 400)

      assert_first "slow_upstream", under_load(shop, [*MIX.first(9), :slow_upstream])
      assert_hog under_load(shop, [*MIX.first(4), :hog])
      CpuLimits.holding(shop.workers, 0.2) { assert_throttled shop }
    end
  end

  private

  def under_load(shop, only, options: ["--wall"], clients: 4, seconds: 4)
    recording(*options, "-p", shop.pid) do
      shop.load(requests: 10**6, seconds: seconds, clients: clients, only: only)
    end
  end

  def assert_first(name, result)
    result.json["findings"].first.tap do |first|
      assert_equal [*Apps::DELAYS[name], Rigs.workload("shop/lib/delays.rb")],
                   first.values_at("kind", "line", "path"), result.report("--format", "summary")
    end
  end

  def assert_hog(result)
    holder = result.processes.flat_map { _1["gvl_holders"] }.max_by { _1["waited_s"] }

    assert_match(/\ADelaysController#hog runs/, assert_first("hog", result)["text"])
    assert_equal ["Delays.hog", "DelaysController#hog"], holder.values_at("method", "endpoint")
  end

  def assert_throttled(shop)
    result = under_load(shop, MIX)
    worker = result.process(shop.workers.first)

    assert_equal "cpu_throttled", result.json["findings"].first["kind"]
    assert_in_delta 0.2, worker["cpu_limit"]["cpus"]
    assert_operator worker["waits"]["throttled_s"], :>, worker["cpu_s"]
    assert_match(/has a CPU limit of 0.2,/,
                 under_load(shop, MIX, options: []).report("--format", "summary"))
  end
end
