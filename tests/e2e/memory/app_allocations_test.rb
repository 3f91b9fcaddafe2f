# frozen_string_literal: true

require_relative "../support/allocation_shares"
require_relative "../support/apps"
require_relative "../support/tracing"

# --allocations and `heap --watch` on real applications.
class AppAllocationsTest < TracingTest
  AUDIT = Rigs.workload("shop/lib/audit.rb")

  def test_the_shops_lines_endpoints_and_total_are_rubys_own
    Apps.rails(workers: 1, env: { "SHOP_ALLOCATIONS" => 1 }) do |shop|
      shop.load(requests: 200)
      result = recording("--allocations", "-p", shop.workers.first) do
        shop.load(requests: 1000, seconds: 30)
      end
      allocations = result.process["allocations"]

      assert_points 5, exact_of(shop), allocations
      assert_in_delta result.process["gc_change"]["total_allocated_objects"], allocations["total"],
                      100
      assert_operator result.json["endpoints"].sum { _1["allocations"] }, :>,
                      0.8 * allocations["total"]
    end
  end

  # None of its lines has 5%, so the budget is raised, and they are held to less.
  slow_test
  def test_rubocops_lines_are_rubys_own
    files = Apps::LINTED.first(1)
    result = record("--allocations", "--budget", 50, "--", Apps.rubocop(files: files))
    counted, = Open3.capture2(*Apps.rubocop(flags: ["-r", Rigs.workload("lint_exactly.rb")],
                                            files: files))

    assert_points 2.5, JSON.parse(counted.lines.last),
                  result.processes.max_by { _1["samples"] }["allocations"]
  end

  # Of the leaked objects, one in a few thousand is seen. So it goes on for a minute's requests.
  def test_watch_names_a_leak_of_one_object_a_request_and_nothing_else
    Apps.rails(workers: 1, env: { "SHOP_LEAK" => 1 }) do |shop|
      shop.load(requests: 300, only: :gift_card)
      first, *others = watch(shop, 600) do |began|
        shop.load(requests: 25_000, seconds: 300, only: :gift_card)
        shop.load(requests: 10**6, seconds: began + 14 - Rigs.now, only: :gift_card)
      end["classes"]

      assert_equal ["Audit::Visit", true], first.values_at("class", "keeps_growing")
      assert_equal [[AUDIT, File.readlines(AUDIT).index { _1.include?("Visit.new") } + 1]],
                   first["lines"].map { _1.values_at("path", "line") }
      assert_empty(others.filter_map { _1["class"] if _1["keeps_growing"] })
    end
  end

  # With so many clients, some requests outlast three GCs, and what they held grows old. A watch
  # of this length has enough readings wherever its major GCs fall.
  slow_test
  def test_watch_finds_no_leak_in_the_clean_shop
    Apps.rails(workers: 1) do |shop|
      shop.load(requests: 300)
      mix = Apps::Shop::MIX + [:slow_upstream]
      heap = watch(shop, 45) { shop.load(requests: 10**6, seconds: 36, clients: 16, only: mix) }

      refute_nil heap["watch"], heap["watch_reason"]
      assert_empty(heap["classes"].filter_map { _1["class"] if _1["keeps_growing"] })
    end
  end

  private

  def exact_of(shop)
    shop.fetch("/allocations/start")
    shop.load(requests: 60)
    JSON.parse(shop.fetch("/allocations/finish"))
  end

  def assert_points(most, exact, allocations)
    site, points = AllocationShares.worst(exact, allocations)

    assert allocations["ranked"]
    assert_operator points, :<=, most, site
  end

  # It ends with the block, which gets the time at which it began.
  def watch(shop, seconds)
    command = [RBLOUPE, "heap", "--json", "--watch", seconds.to_s, "-p", shop.workers.first.to_s]
    Open3.popen3(*command) do |_, out, err, waiter|
      yield err.gets && Rigs.now
      Process.kill("INT", waiter.pid)
      JSON.parse(out.read).first
    end
  end
end
