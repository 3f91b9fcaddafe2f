# frozen_string_literal: true

require "yaml"
require "zlib"
require_relative "../support/cli_case"

# What `history add` puts in an entry, and several entries on one day. It needs no privileges.
class HistoryEntriesTest < Minitest::Test
  include CliCase

  CASES = File.expand_path("../../replay", __dir__)
  DAY = 20_200_102
  REPORT = "h/exit-reports/#{DAY}/shop_yjit.txt".freeze
  # rubybench's dashboard compares, divides or formats these in the entry with the largest key.
  CALCULATED = %w[ratio_in_yjit avg_len_in_yjit inline_code_size outlined_code_size
                  invalidation_ratio compile_time_ms].freeze

  def test_what_rubybench_calculates_with_is_a_number_and_what_is_unknown_is_not_zero
    add("a", 1)
    add("b", 1)
    newest = series.fetch(series.keys.max)

    assert_equal ["NaN"] * 6, newest.values_at(*CALCULATED).map { format("%.1f", _1 / 1024.0) }
    assert_equal [nil] * 6, entries.last["metrics"].fetch_values(*CALCULATED)
  end

  def test_exit_reasons_have_the_names_of_the_vms_counters
    recording = "#{CASES}/ruby-3.4/recording.rbl"
    rbloupe("history add #{recording} --dir h --name shop")
    stats = JSON.parse(output_of("report #{recording} -f json")).dig("processes", 0, "stats")
    reasons = series.values.last["top_exit_reasons"].keys

    refute_empty reasons
    assert_empty reasons - stats.keys
  end

  def test_cpu_time_is_the_kernels_where_the_recording_has_it
    add(nil, 3, date: DAY - 1, accounted: false)
    add(nil, 3)

    assert_equal [[0.5, "samples"], [3.0, "kernel"]],
                 series.values.map { _1.values_at("cpu_s", "cpu_source") }
  end

  def test_revisions_of_one_day_are_all_kept_and_checked
    [nil, "0012", "123e4"].each { add(_1, 1) }
    add("slow", 5)

    assert_equal [DAY], series.keys
    assert_equal [[nil, 1], ["0012", 1], ["123e4", 1], ["slow", 5]], times_by_revision
    assert_includes output_of("history check --dir h", status: 3),
                    "#{DAY} slow: REGRESSION, against 3 earlier"
  end

  def test_a_revision_added_again_replaces_only_itself_and_becomes_the_newest
    [[nil, 1], ["a", 2], ["b", 3]].each { add(*_1) }

    assert_includes add("a", 4).last, "Replaced #{DAY} a"
    add(nil, 5)

    assert_equal [["b", 3], ["a", 4], [nil, 5]], times_by_revision
    assert_equal ["no revision", "5.0", "revision a", "4.0", "revision b", "3.0"],
                 reports(read(REPORT))
  end

  def test_revisions_last_through_rubys_yaml_and_pruning
    [[nil, 1], ["a", 2]].each { add(*_1) }
    add(nil, 9, date: DAY + 1)
    write("h/yjit-stats/shop.yml", series.to_yaml)
    rbloupe("history prune --dir h")
    add("b", 3)
    rbloupe("history prune --dir h")

    assert_equal [[nil, 1], ["a", 2], ["b", 3], [nil, 9]], times_by_revision
    assert_equal [DAY.to_s, "revision b", "3.0", "revision a", "2.0", "no revision", "1.0"],
                 reports(Zlib.gunzip(read("h/exit-reports/archive/202001/shop_yjit.txt.gz")))
  end

  private

  def series = YAML.load_file(path("h/yjit-stats/shop.yml"))

  def entries
    rbloupe("history dashboard --dir h")
    JSON.parse(read("h/json/yjit-stats/shop.json"))["entries"]
  end

  def times_by_revision = entries.map { [_1["revision"], _1.dig("metrics", "cpu_s")] }

  # The headings, and each report's length of recording.
  def reports(text) = text.scan(/^==> (.*) <==$|, for ([\d.]+) s$/).flatten.compact

  # A whole run that is on a CPU for so many seconds, and has half a second of samples.
  def add(revision, seconds, date: DAY, accounted: true)
    ns = seconds * (10**9)
    write_events("run.jsonl", [
                   { event: "start", rate_hz: 100, exits: "off" },
                   { **EVENTS[1], from_birth: true, has_cpu_time: accounted }, *EVENTS[2..6],
                   { event: "jit", process: 1, name: "yjit" }, { event: "clock", elapsed_ns: ns },
                   { event: "samples", thread: 1, stack: 1, count: 50 },
                   { event: "cpu_time", process: 1, ns: ns },
                   { event: "process_end", process: 1, until_ns: ns }, { event: "end" }
                 ])
    rbloupe("history add run.jsonl --dir h --name shop --date #{date} " \
            "#{"--revision #{revision}" if revision}")
  end
end
