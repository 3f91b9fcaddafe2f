# frozen_string_literal: true

require_relative "../support/cli_case"

# `report` on a part of a recording. It needs no privileges.
class FiltersTest < Minitest::Test
  include CliCase

  SECOND = 10**9
  RAILS = File.expand_path("../../replay/rails/recording.rbl", __dir__)
  NAMES = %w[Cart#total /app/cart.rb compiled_iseq_count opt_plus].freeze

  def start_events
    [{ event: "start", rate_hz: 99, exits: "exact", target: "every Ruby" },
     *NAMES.each.with_index(1).map { |name, id| { event: "string", id: id, bytes: name } },
     *[1, 2].map { { event: "frame", id: _1, label: 1, path: 2, line: 3 + _1, first_line: 3 } },
     *[1, 2].map { { event: "stack", id: _1, frame: _1 } }]
  end

  def process_events(id, **more)
    [{ event: "process", id: id, pid: 100 + id, from_birth: true, has_cpu_time: true, **more },
     { event: "jit", process: id, name: "yjit", built_in: true },
     { event: "exit_counting", process: id, counting: true },
     { event: "thread", id: id, process: id, tid: 100 + id, name: "puma #{id}" }]
  end

  # In second number N, process P has N * P samples on its own line, N exits and 10 compilations.
  def second_events(second)
    [1, 2].flat_map do |id|
      [{ event: "samples", thread: id, stack: id, count: second * id },
       { event: "cpu_time", process: id, ns: second * SECOND / 4 },
       { event: "exits", thread: id, stack: id, insn: 4, count: second },
       { event: "stats_reading", process: id, at_fork: id == 2 && second == 1 },
       { event: "stat", process: id, name: 3, value: 10 * second }]
    end
  end

  def setup
    super
    seconds = (1..4).map { [{ event: "clock", elapsed_ns: _1 * SECOND }, *second_events(_1)] }
    processes = process_events(1) + process_events(2, parent: 1, container_name: "web")
    seconds.first.insert(1, *processes)
    write_events("b.jsonl", [*start_events, *seconds.flatten, { event: "end" }])
  end

  def json(filters, file = "b.jsonl") = JSON.parse(output_of("report #{file} -f json #{filters}"))

  def samples(filters) = json(filters)["processes"].to_h { _1.values_at("pid", "samples") }

  def test_only_a_filter_by_thread_loses_the_cpu_time
    { "--pid 101" => 2.5, "--no-lines" => 2.5, "--from 1 --to 3" => 1.25, "--thread 101" => nil }
      .each { |filter, time| assert_equal [time], [json(filter).dig("processes", 0, "cpu_s")] }
  end

  def test_pid_container_and_thread_each_pick_their_own
    assert_equal({ 101 => 10 }, samples("--pid 101"))
    assert_equal({ 102 => 20 }, samples("--container web"))
    assert_equal({ 101 => 0, 102 => 20 }, samples("--thread *2"))
    assert_equal({ 101 => 10, 102 => 0 }, samples("--thread 101"))
    assert_equal [true, "every Ruby (only pid 102)"], json("-p 102").values_at("complete", "target")
  end

  def test_a_range_has_its_own_length_counts_and_changes
    report = json("--from 1 --to 3s")
    process = report["processes"].first

    assert_equal [2, true, 5], [report["duration_s"], report["complete"], process["samples"]]
    assert_equal [true, 5], process["exits"].values_at("exact", "total")
    assert_equal([30, 20], %w[stats stats_change].map { process.dig(_1, "compiled_iseq_count") })
    assert_equal({ 101 => 1, 102 => 2 }, samples("--from 0 --to 1"))
  end

  def test_a_crash_and_a_failure_stay_with_their_process
    write_events("c.jsonl", [*start_events, *process_events(1), *process_events(2),
                             { event: "crash", process: 1, thread: 1, signal: 11 },
                             { event: "failure", pid: 101 }, { event: "failure", pid: 102 },
                             { event: "end" }])
    crash = json("--thread 102", "c.jsonl").dig("processes", 0, "crash")

    assert_equal [11, 101], crash.values_at("signal", "tid")
    assert_equal([102], json("--pid 102", "c.jsonl")["failures"].map { _1["pid"] })
  end

  def test_a_fork_without_its_parent_does_not_start_from_zero
    assert_equal 30, json("--pid 102").dig("processes", 0, "stats_change", "compiled_iseq_count")
  end

  def test_the_parts_of_a_real_recording_add_up_to_the_whole
    count = ->(filters) { json(filters, RAILS)["processes"].sum { _1["samples"] } }
    pids = json("", RAILS)["processes"].map { "--pid #{_1["pid"]}" }

    assert_equal [count.call("")] * 2, [["--to 2", "--from 2"].sum(&count), pids.sum(&count)]
  end

  def test_no_lines_merges_a_methods_lines_also_from_a_pipe
    text = output_of("report - -f folded --group-by none --no-lines", stdin_data: read("b.jsonl"))

    assert_equal "Cart#total - /app/cart.rb 30\n", text
  end

  def test_a_filter_that_picks_nothing_says_what_there_is
    assert_refused "report b.jsonl --pid 101,7", 1, "no pid 7\n  It has: 101, 102."
    assert_refused "report b.jsonl --container db", 1, "no container db\n  It has: web."
    assert_refused "report b.jsonl --container web -p 101", 1, "none of those pids"
    assert_refused "report b.jsonl --thread main", 1, "It has: puma 1, puma 2."
    assert_refused "report b.jsonl --from 1m", 1, "It is 4.0 s long"
    assert_refused "report b.jsonl --from 3 --to 2", 2, "--from must be before --to"
  end

  def test_rails_time_is_all_given_to_gems_and_to_its_actions
    report = json("", RAILS)
    total = report["processes"].sum { _1["samples"] }
    stacks = output_of("report #{RAILS} -f collapsed").lines
    inside = ->(text) { stacks.select { _1.include?(text) }.sum { Integer(_1[/\d+$/]) } }
    gems, entries = report.values_at("gems", "entry_points")

    assert_equal [total] * 2, [gems.sum { _1["self"] }, entries.sum { _1["samples"] }]
    assert_equal inside.call("/gems/activerecord-"),
                 gems.find { _1["name"] == "activerecord" }["total"]
    assert_equal inside.call(";ProductsController#index -"),
                 entries.find { _1["method"] == "ProductsController#index" }["samples"]
  end
end
