# frozen_string_literal: true

require_relative "../support/cli_case"

# What reports make of readings of memory, on made-up recordings. It needs no privileges.
class MemoryReportsTest < Minitest::Test
  include CliCase

  SECOND = 10**9
  MIB = 2**20
  GC_PLACE = 3
  STEADY = { resident_bytes: 200 * MIB, anonymous_bytes: 150 * MIB, heap_bytes: 50 * MIB,
             known: (2**33) - 1, heap_live_slots: 600_000, old_objects: 500_000,
             age_ns: 600 * SECOND }.freeze

  def test_steady_growth_is_a_finding
    assert_equal(%w[heap_growth],
                 kinds { { major_gc_count: _1 / 4, old_objects: 500_000 + (_1 * 20_000) } })
    assert_equal(%w[native_growth], kinds { { anonymous_bytes: (150 + (_1 * 5)) * MIB } })
  end

  def test_a_sawtooth_a_step_and_a_young_process_are_no_growth
    assert_empty(kinds { { major_gc_count: _1 / 4, old_objects: 500_000 + (_1 % 4 * 90_000) } })
    assert_empty(kinds { { old_objects: 500_000 + (_1 * 20_000) } })
    assert_empty(kinds { { anonymous_bytes: (150 + (_1 % 5 * 30)) * MIB } })
    assert_empty(kinds { { anonymous_bytes: (_1 < 10 ? 150 : 190) * MIB } })
    assert_empty(kinds { { anonymous_bytes: (150 + (_1 * 5)) * MIB, age_ns: _1 * SECOND } })
  end

  def test_a_reading_while_the_gc_marks_neither_hides_a_leak_nor_makes_one
    found = [20_000, 0].map do |step|
      kinds do |second|
        { major_gc_count: second / 2, is_marking: second == 16,
          old_objects: second == 16 ? 800 : 500_000 + (second * step), count: second * 20 }
      end
    end

    assert_equal [%w[heap_growth], []], found
  end

  def test_a_merge_has_a_processs_memory_once
    { "old.jsonl" => 0, "b.jsonl" => 20 }.each do |name, from|
      write_readings(name: name, from: from) { { total_allocated_objects: (from + _1) * 1000 } }
    end
    rbloupe("convert old.jsonl b.jsonl both.rbl")
    overall = JSON.parse(rbloupe("diff b.jsonl both.rbl -f json").first)["overall"]
    values = overall.to_h { [_1["name"], _1["new"]["value"]] }

    assert_equal [200 * MIB, 1000], values.values_at("resident", "allocations")
  end

  def test_major_gcs_are_a_finding_where_they_are_many_of_all
    assert_equal(%w[major_gc], kinds { { count: _1 * 2, major_gc_count: _1 } })
    assert_empty(kinds { { count: _1 * 20, major_gc_count: _1 } })
  end

  def test_a_range_has_its_own_changes
    write_readings { { total_allocated_objects: (_1**2) * 1000, resident_bytes: (200 + _1) * MIB } }
    process = json("--from 10 --to 12")["processes"].first

    assert_equal [144_000, 44_000], %w[gc gc_change].map { process[_1]["total_allocated_objects"] }
    assert_equal [212 * MIB, 2 * MIB, 22_000],
                 process["memory"].values_at("resident_bytes", "resident_change_bytes",
                                             "allocated_objects_per_s")
    assert_match(/^ +7 +212.0 MiB +\+2.0 MiB +50.0 MiB +600,000 +22,000 +0 +0$/,
                 output_of("report b.jsonl --from 10 --to 12 -f summary"))
  end

  def test_diff_and_the_history_have_memory
    write_readings(name: "old.jsonl") { { total_allocated_objects: _1 * 1000 } }
    write_readings { { total_allocated_objects: _1 * 3000, resident_bytes: 400 * MIB } }
    overall = JSON.parse(rbloupe("diff old.jsonl b.jsonl -f json", status: 3).first)["overall"]
    rbloupe("history add b.jsonl --dir h --name shop")

    assert_equal(%w[allocations resident],
                 overall.select { _1["change"] == "up" }.map { _1["name"] }.sort)
    assert_match(/"resident_bytes":#{400 * MIB},.*"allocated_objects_per_s":3000,/,
                 read("h/yjit-stats/shop.yml"))
  end

  private

  def json(options = "") = JSON.parse(output_of("report b.jsonl -f json #{options}"))

  def kinds(&block)
    write_readings(&block)
    json["findings"].map { _1["kind"] }.grep(/growth|major/)
  end

  # The block gives what differs in each of 20 seconds.
  def write_readings(name: "b.jsonl", from: 0)
    reading = lambda do |second|
      { event: "memory", process: 1, at_ns: second * SECOND, **STEADY, **yield(second) }
    end
    seconds = (1..20).flat_map do |second|
      [{ event: "clock", elapsed_ns: second * SECOND }, reading[second],
       { event: "samples", thread: 1, stack: 1, count: 80 },
       { event: "samples", thread: 1, stack: 1, place: GC_PLACE, count: 10 }]
    end
    write_events(name, [EVENTS.first.merge(unix_ns: (1_700_000_000 + from) * SECOND),
                        EVENTS[1].merge(pid: 7),
                        { event: "jit", process: 1, name: "yjit", built_in: true },
                        *EVENTS[2..6], reading[0], *seconds, { event: "end" }])
  end
end
