# frozen_string_literal: true

require_relative "../support/cli_case"

# What reports make of allocations, on made-up recordings. It needs no privileges.
class AllocationReportsTest < Minitest::Test
  include CliCase

  CLASS = 900
  HOSTILE = "Cart\e[2J<script>"

  def test_an_interval_follows_from_the_deviations
    parts = [{ count: 600_000, deviation: 30_000 }, { count: 400_000, deviation: 40_000 }]
    write_allocations(parts, hidden: 10_000)
    site = allocations["sites"].first

    assert_equal [1_000_000, 80_000_000], site.values_at("count", "bytes")
    assert_in_delta 1_000_000 - (1.96 * 50_000), site["interval"].first, 5000
    assert_equal [1_010_000, 1_010_000], [allocations["total"], site["interval"].last]
  end

  def test_what_a_loop_hides_leaves_the_lines_unranked
    write_allocations([{ count: 900_000 }], hidden: 100_000)

    assert_same false, allocations["ranked"]
    assert_match(/10% of them, as a loop.*not\s+ranked/m, output_of("report b.jsonl"))
    refute_match(/Top allocation sites/, output_of("report b.jsonl"))
  end

  def test_a_class_stays_text_in_each_format
    write_allocations([{ count: 5000 }])

    %w[summary summary-by-line collapsed flamegraph callgrind speedscope html].each do |format|
      text = output_of("report b.jsonl --source allocations -f #{format}")

      assert_includes text, "Cart", format
      refute_includes text, "\e", format
      refute_includes text, "2J<script>", format if %w[flamegraph html].include?(format)
    end
  end

  def test_diff_names_a_method_that_allocates_more_and_not_noise
    write_allocations([{ count: 1_000_000, deviation: 50_000 }], name: "old.jsonl")
    changed = { 1_150_000 => 0, 4_000_000 => 3 }.map do |count, status|
      write_allocations([{ count: count, deviation: count / 20 }])
      rbloupe("diff old.jsonl b.jsonl", status: status).first.match?(/allocate.*Cart#total/m)
    end

    assert_equal [false, true], changed
  end

  def test_a_recording_without_them_says_what_to_do
    write_events("b.jsonl", EVENTS)

    assert_match(/Record with --allocations/,
                 rbloupe("report b.jsonl --source allocations", status: 1).last)
    assert_match(/without --allocations/, process["allocations_reason"])
  end

  private

  def process = JSON.parse(output_of("report b.jsonl -f json"))["processes"].first

  def allocations = process["allocations"]

  def write_allocations(parts, hidden: 0, name: "b.jsonl")
    at = { event: "allocations", thread: 1, stack: 1, slot_bytes: 80 }
    write_events(name, [EVENTS.first.merge(allocations: true), *EVENTS[1..6],
                        { event: "string", id: CLASS, bytes: HOSTILE },
                        { event: "clock", elapsed_ns: 10**10 },
                        *parts.map { at.merge(class: CLASS, **_1) },
                        at.merge(count: hidden, is_hidden: true), { event: "end" }])
  end
end
