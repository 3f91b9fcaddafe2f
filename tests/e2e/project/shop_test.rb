# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/tracing"

# Other tests and the benchmarks lean on the Rails shop being what CONTRIBUTING.md says.
class ShopTest < TracingTest
  PLANTED = Apps::Shop::PLANTED

  def status(shop) = JSON.parse(shop.fetch("/status"))

  def children(pid) = Dir["/proc/#{pid}/task/*/children"].flat_map { File.read(_1).split }

  def shop_files = Dir.glob("#{Rigs.workload("shop")}/**/*").to_h { [_1, File.mtime(_1)] }

  slow_test
  def test_a_worker_is_native_threaded_runs_jobs_and_stops_compiling
    Apps.rails(workers: 1) do |shop|
      worker = "/proc/#{shop.workers.first}"
      shop.load(requests: 1000, seconds: 120)
      warm = status(shop)
      shop.load(requests: 200, seconds: 120)
      later = status(shop)

      assert_empty %w[puma_http11 nio4r_ext] - File.read("#{worker}/maps").scan(/\w+(?=\.so$)/)
      assert_equal 5, Dir["#{worker}/task/*/comm"].count { File.read(_1).match?(/srv tp \d/) }
      assert_operator warm["compiled_templates"], :>, 0
      assert_equal warm["compiled_templates"], later["compiled_templates"]
      # A template made for each request would be at least one more for each page.
      assert_operator later.dig("yjit", "live_iseq_count") - warm.dig("yjit", "live_iseq_count"),
                      :<, 20
      assert_in_delta(*[warm, later].map { _1.dig("yjit", "compiled_iseq_count") }, 50)
      assert_equal [0], shop.planted_exits.values
      assert_equal "3 x brass item 0", receipt(shop, product_id: 1, quantity: 3)
    end
  end

  slow_test
  def test_each_worker_makes_the_planted_exits_that_the_load_counts
    Apps.rails do |shop|
      expected = nil
      result = recording("--exits", "exact", "-p", shop.pid) do
        expected = shop.planted_exits { shop.load(requests: 200, seconds: 120, planted: true) }
      end

      assert_equal 40 * PLANTED.per_request, expected.values.sum
      expected.each do |pid, count|
        sites = result.process(pid).dig("exits", "sites").select { _1["method"] == PLANTED.label }

        assert_equal [[PLANTED.path, PLANTED.line, PLANTED.insn, count]],
                     sites.map { _1.values_at("path", "line", "insn", "count") }
      end
    end
  end

  slow_test
  def test_yjit_counts_the_planted_exits_on_the_static_ruby
    Apps.rails(ruby: "static", flags: %w[--yjit-stats=quiet], workers: 1) do |shop|
      before = status(shop)
      expected = shop.planted_exits { shop.load(requests: 50, seconds: 120, only: :gift_card) }
      counts = [before, status(shop)].map { _1.dig("yjit", "exit_#{PLANTED.insn}") }

      assert_equal [counts.last - counts.first], expected.values
      assert_equal [50 * PLANTED.per_request], expected.values
    end
  end

  slow_test
  def test_ctrl_c_leaves_no_process_and_no_file
    files = shop_files
    command = [RbConfig.ruby, Rigs.tool("shop.rb"), "rbloupe", "60"]
    started = IO.popen({ "TMPDIR" => dir }, command) do |output|
      assert_match %r{http://127\.0\.0\.1:\d+/}, output.gets("record -d 30")
      children(output.pid).flat_map { [_1, *children(_1)] }
    ensure
      Process.kill("INT", output.pid)
      output.read
    end

    assert_equal 4, started.size, "the carrier, Puma and its two workers"
    Rigs.wait_for("them all to be gone") { started.none? { File.exist?("/proc/#{_1}") } }

    assert_empty Dir.children(dir)
    assert_equal files, shop_files
  end

  private

  # Only the job writes one.
  def receipt(shop, item)
    id = JSON.parse(shop.fetch("/orders", { order: { customer_id: 1, line_items: [item] } }))["id"]
    Rigs.wait_for("the job") { JSON.parse(shop.fetch("/orders/#{id}"))["receipt"] }
  end
end
