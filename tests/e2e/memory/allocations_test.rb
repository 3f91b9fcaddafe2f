# frozen_string_literal: true

require_relative "../support/allocation_shares"
require_relative "../support/serving"
require_relative "../support/tracing"

# --allocations on loops whose objects all die young, against Ruby's own count.
class AllocationsTest < TracingTest
  BUILDS = [*Rubies::YJIT, *Rubies::STRIPPED, Rubies::DEBIAN_3_4, "hardened", "static"].freeze
  PAIRS = "class Cart; end; 3_000_000.times { [Cart.new] }"

  BUILDS.each do |name|
    define_method("test_each_way_to_allocate_has_its_line_and_class_on_#{name}") do
      assert_right_or_hidden(*record_loop("mixed", Rubies.path(name), "--yjit"))
    end
  end

  { "4.0.6" => "--zjit", "3.3.3" => "--disable-yjit", "static" => "--disable-yjit" }
    .each do |name, flag|
    define_method("test_lines_are_right_with_#{flag.delete_prefix("--")}_on_#{name}") do
      assert_right_or_hidden(*record_loop("mixed", Rubies.path(name), flag))
    end
  end

  def test_most_periodic_loops_are_ranked_and_none_is_wrong
    ranked = %w[three six large three six large].zip([any_ruby, Rubies.path("static")].cycle)
                                                .count do |work, ruby|
      assert_right_or_hidden(*record_loop(work, ruby, "--yjit"))
    end

    assert_operator ranked, :>=, 2
  end

  def test_a_line_that_follows_each_gc_gets_no_more_for_that
    assert_right_or_hidden(*record_loop("with_malloc", any_ruby, "--yjit", budget: 50))
  end

  def test_objects_between_frequent_gcs_go_to_no_earlier_line
    code = "class Cart; end; 4000.times { 8.times { Cart.new }; 'x' * 4_000_000 } && GC.start"
    allocations = record("--allocations", "--", any_ruby, "--disable-gems", "-e",
                         "class Early; end; 20_000.times { Early.new }; #{code}")
                  .process["allocations"]
    early = allocations["sites"].select { _1["class"] == "Early" }.sum { _1["count"] }

    assert_operator early, :<, 35_000
    assert_same false, allocations["ranked"]
  end

  def test_each_second_has_its_own_objects
    program = start(any_ruby, "-e", "puts; $stdout.flush; loop { [[]] }").tap(&:hear)
    result = record("--allocations", "-d", 4, "-p", program.pid)
    process = JSON.parse(result.report(*%w[--format json --from 1 --to 3]))["processes"].first

    assert_in_epsilon process["gc_change"]["total_allocated_objects"],
                      process["allocations"]["total"], 0.1
  end

  def test_a_command_has_its_total_to_the_end_and_its_bytes
    code = "#{PAIRS}; puts GC.stat(:total_allocated_objects); $stdout.flush; exit!(0)"
    result = record("--allocations", "--rate", 500, "--", Rubies.path("musl"), "-e", code)
    allocations = result.process["allocations"]
    carts = allocations["sites"].find { _1["class"] == "Cart" }

    assert_in_epsilon Integer(result.stdout), allocations["total"], 0.05
    assert_equal 40 * carts["count"], carts["bytes"]
    assert_equal allocations.values_at("total", "bytes"),
                 %w[allocations allocated-bytes].map { result.stacks("--source", _1).values.sum }
    assert_equal ["[Array]", "[Cart]"],
                 result.stacks("--source", "allocations").max_by(2, &:last).map { _1[0].last }.sort
  end

  def test_an_older_ruby_has_its_total_and_no_lines
    worker = start_worker(Rubies.path("debian12"))
    result = recording("--allocations", "-p", worker.pid) { work(worker) }
    allocations = result.process["allocations"]

    assert_match(/not sampled: that needs Ruby 3.3/, result.json["notices"].to_s)
    assert_operator allocations["total"], :>, 0
    assert_equal [allocations["total"], false, []],
                 allocations.values_at("not_sampled", "ranked", "sites")
  end

  def test_a_fork_counts_only_its_own
    code = "2_000_000.times { +'' }; Process.wait(fork { sleep 0.1; #{PAIRS}; sleep 0.1 })"
    result = record("--allocations", "--rate", 500, "--", any_ruby, "-e", code)
    parent, child = result.processes.sort_by { _1["since_s"] }
    classes = [parent, child].map { |one| one["allocations"]["sites"].first["class"] }

    assert_in_epsilon 6_000_000, child["allocations"]["total"], 0.05
    assert_equal "String", classes.first
    assert_includes %w[Array Cart], classes.last
  end

  def test_top_gives_an_endpoints_objects_a_second
    job = "module ActiveJob; module Execution; def perform_now = perform; end; end\n" \
          "class Job; include ActiveJob::Execution; def perform = 100_000.times { [[]] }; end"
    program = start(any_ruby, "-e", job, "-e", "puts; $stdout.flush; loop { Job.new.perform_now }")
    text, = rbloupe("top", "--allocations", "--frames", 2, "-p", program.tap(&:hear).pid)

    assert_match(%r{OBJECTS/S +ENDPOINT\n.* ~[\d,]{7,} +Job}, text)
  end

  def test_serve_has_a_route_for_them
    program = start(any_ruby, "-e", "puts; $stdout.flush; loop { [[]] }").tap(&:hear)
    Serving.run("--allocations", "-p", program.pid) do |serving|
      profile = Zlib.gunzip(serving.body("/debug/pprof/allocs?seconds=3"))

      assert_includes profile, "alloc_objects"
      assert_includes profile, "[Array]"
    end
  end

  private

  # Gives Ruby's own count, and the process's `allocations`.
  def record_loop(work, *ruby, budget: nil)
    program = start(ruby, Rigs.workload("young_objects.rb"), work)
    exact = JSON.parse(program.hear)
    made = nil
    result = recording("--allocations", *(["--budget", budget] if budget), "-p", program.pid) do
      made = Integer(program.tap { _1.say(0.7) }.hear)
    end
    program.finish

    assert_in_delta made, result.process["allocations"]["total"], 100
    [exact, result.process["allocations"]]
  end

  # A loop can hide a step, whose objects must then go to no other. Returns whether it is ranked.
  def assert_right_or_hidden(exact, allocations)
    hidden = allocations["ranked"] ? 0 : 100.0 * allocations["not_sampled"] / allocations["total"]

    refute_empty allocations["sites"]
    AllocationShares.of(exact, allocations).each do |site, (truth, estimate)|
      assert_includes (truth - 5 - hidden)..(truth + 5), estimate, site
    end
    allocations["ranked"]
  end
end
