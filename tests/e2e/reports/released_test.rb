# frozen_string_literal: true

require "zlib"
require_relative "../support/cli_case"

# The files of the released rbloupe open whole, with the counts and names that it reported itself.
class ReleasedTest < Minitest::Test
  include CliCase

  RELEASED = File.expand_path("../../released", __dir__)
  RECORDINGS = %w[plain.rbl exact.rbl zjit.rbl wall.rbl native.rbl compiles.rbl for-replay.rbl
                  diagnose.rbl crash.rbl lines.jsonl parts merged.rbl].freeze
  # `serve` and `convert` store no result.
  WITH_RESULTS = RECORDINGS - %w[parts merged.rbl]
  SERIES = %w[yjit-stats/shop yjit-stats/stats yjit-stats/service zjit-stats/shop].freeze
  # These are judgements of the counts, which a later release may make better.
  JUDGEMENTS = %w[advice gems entry_points].freeze

  def setup
    super
    FileUtils.rm(path("a.jsonl"))
    FileUtils.cp_r(["#{RELEASED}/recordings/.", "#{RELEASED}/history"], @folder)
  end

  RECORDINGS.each do |file|
    name = File.basename(file, ".*")

    define_method("test_the_#{name.tr("-", "_")}_recording_gives_what_the_release_reported") do
      report = JSON.parse(output_of("report #{file} -f json"))

      assert report["complete"]
      assert_holds JSON.parse(reported("#{name}.json")), report, name
      assert_equal reported("#{name}.collapsed.txt"), output_of("report #{file} -f collapsed")
    end
  end

  def test_every_event_is_read_and_each_kept_failure_fails_alike
    assert_equal reported("replay.txt"), output_of("replay --strict .")
  end

  def test_each_recording_still_gives_its_stored_result
    assert_includes output_of("replay --compare --strict #{WITH_RESULTS.join(" ")}"),
                    "#{WITH_RESULTS.size} matched, 0 differed, 0 failed"
  end

  def test_the_kept_compilations_become_a_script
    assert_includes output_of("replay --emit cases for-replay.rbl"), "Wrote 1 script"
    assert_equal ["001-Cart-points.rb"], Dir.children(path("cases"))
  end

  def test_the_history_gives_what_the_release_reported
    assert_equal reported("history/check.txt"), output_of("history check --dir history")
    rbloupe("history dashboard --dir history")

    SERIES.each do |series|
      assert_holds JSON.parse(reported("history/#{series}.json")),
                   JSON.parse(read("history/json/#{series}.json")), series
    end
  end

  def test_the_history_takes_new_entries_and_keeps_its_old_ones_and_their_reports
    series = "history/yjit-stats/shop.yml"
    archive = "history/exit-reports/archive/202001/shop_yjit.txt.gz"
    entries = read(series)
    reports = Zlib.gunzip(read(archive))
    rbloupe("history add plain.rbl --dir history --name shop --date 20200105")
    rbloupe("history prune --dir history")

    assert_equal [entries, 5], [read(series)[0, entries.size], read(series).lines.size]
    assert_equal reports, Zlib.gunzip(read(archive)).split("==> 20200104 <==\n").first
    assert_includes Zlib.gunzip(read(archive)), "==> 20200104 <==\n"
  end

  private

  def reported(name) = File.read("#{RELEASED}/reported/#{name}")

  # `now` may have more keys than `released`.
  def assert_holds(released, now, place)
    case released
    when Hash
      released.except(*JUDGEMENTS).each do |key, value|
        assert_holds value, now.fetch(key) { flunk "#{place} lacks #{key}" }, "#{place}.#{key}"
      end
    when Array
      assert_equal released.size, now.size, place
      released.each_index { assert_holds released[_1], now[_1], "#{place}[#{_1}]" }
    else
      assert_equal [released], [now], place
    end
  end
end
