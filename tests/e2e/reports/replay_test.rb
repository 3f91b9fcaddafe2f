# frozen_string_literal: true

require "zlib"
require_relative "../support/cli_case"

# What the tests of `replay` share: a real recording to edit.
module ReplayCase
  include CliCase

  CASES = File.expand_path("../../replay", __dir__)

  private

  def events_of(name)
    output_of("convert #{CASES}/#{name}/recording.rbl -").lines.map { JSON.parse(_1) }
  end

  def events = @events ||= events_of("ruby-3.3")

  def first_of(kind, list = events) = list.find { _1["event"] == kind }

  # Gives stdout and stderr for the events as they are now.
  def replay(options, status:, list: events)
    write_events("edited.jsonl", list)
    rbloupe("replay edited.jsonl #{options}", status: status)
  end
end

class ReplayPathsTest < Minitest::Test
  include ReplayCase

  def test_folders_are_walked_in_order_and_a_bad_file_stops_nothing
    FileUtils.mkdir_p([path("d/b"), path("empty")])
    %w[d/c.rbl d/b/z.jsonl].each { output_of("convert a.jsonl #{_1}") }
    write("d/a.rbl", "junk")
    write("d/notes.txt", "junk")
    File.mkfifo(path("d/pipe.rbl"))
    File.symlink("..", path("d/loop"))
    out, err = rbloupe("replay d missing empty a.jsonl", status: 1)
    good = "replayed (3.0 s, 1 process, 97 samples, #{EVENTS.size} events)"
    assert_equal ["d/a.rbl: failed", "d/b/z.jsonl: #{good}", "d/c.rbl: #{good}", "missing: failed",
                  "empty: failed", "a.jsonl: #{good}", "6 recordings: 3 replayed, 3 failed"],
                 out.lines(chomp: true)
    assert_match(/not an rbloupe recording.*no such file.*no .rbl or .jsonl file below empty/m, err)
  end

  def test_it_needs_a_path_and_takes_stdin
    assert_refused "replay", 2, "needs a recording"
    assert_includes output_of("replay -", stdin_data: read("a.jsonl")), "97 samples"
  end

  def test_verbose_shows_names_as_text
    events.insert(1, { event: "notice", message: "a\e[2Jb" }, { event: "error", message: "c\nd" })
    out, = replay("--verbose", status: 0)
    assert_match(/^  notice: +a\\x1B\[2Jb\n  error: +c\\nd$/, out)
    assert_match(/^  kernel: +#{Regexp.escape(first_of("start")["kernel"])}$/, out)
    assert_equal 2, out.scan(/^  Ruby: +3\.3\.6, JIT yjit/).size
  end

  def test_unknown_events_are_skipped_and_counted
    events.insert(1, { event: "future" }, { event: "later" })
    out, err = replay("--compare --strict", status: 0)
    assert_includes out, "edited.jsonl: matches"
    assert_includes err, "skipped 2 events of unknown kind"
  end
end

class ReplayCompareTest < Minitest::Test
  include ReplayCase

  def test_the_result_survives_conversion_both_ways
    write_events("a.jsonl", events)
    output_of("convert a.jsonl a.rbl")
    assert_includes output_of("replay --compare --strict ."), "2 recordings: 2 matched"
  end

  def test_a_difference_shows_both_lines
    stat = events.reverse.find { _1["event"] == "stat" && _1["value"].positive? }
    name = events.find { _1["event"] == "string" && _1["id"] == stat["name"] }["bytes"]
    stored = events.find { _1["key"] == name }["value"]
    stat["value"] += 5
    lines = replay("--compare", status: 3).first.lines(chomp: true)
    assert_equal ['  1 line differs; the first is in the section "stats"',
                  "  recorded:  #{name}: #{stored}"], lines[1, 2]
    assert_match(/\A  replayed:  #{name}: #{stored.to_i + 5}, digest \h{8}\z/, lines[3])
    assert_equal "1 recording: 0 matched, 1 differed, 0 failed", lines.last
  end

  def test_a_changed_caller_is_a_difference_though_the_sums_agree
    root = first_of("stack")["frame"]
    events.find { _1["event"] == "frame" && _1["id"] == root }["line"] += 1
    assert_match(/section "samples".*The sums agree/m, replay("--compare", status: 3).first)
  end

  CHANGES = {
    "samples" => { "samples" => %w[count stack thread place] },
    "waits" => { "waits" => %w[ns stack wait] },
    "exits" => { "exits" => %w[count stack kind insn receiver] },
    "invalidations" => { "invalidations" => %w[count stack kind] },
    "stats" => { "stat" => %w[value] },
    "processes" => { "process" => %w[pid since_ns], "process_end" => %w[status] },
    "coverage" => { "exit_counting" => %w[at_ns] }
  }.freeze

  def test_each_kind_of_count_is_covered
    original = events_of("ruby-3.4")
    CHANGES.each do |section, kinds|
      kinds.flat_map { |kind, fields| [kind].product(fields) }.each do |kind, field|
        list = original.map(&:dup)
        first_of(kind, list)[field] += 1
        out, = replay("--compare", status: 3, list: list)
        assert_includes out, %(section "#{section}"), "#{field} of #{kind}"
      end
    end
  end

  def test_ids_and_the_splitting_of_counts_do_not_matter
    events.each do |event|
      fields = event["event"] == "stack" ? %w[id caller] : %w[stack]
      fields.each { event[_1] += 1000 if event[_1]&.positive? }
    end
    many = events.find { _1["event"] == "exits" && _1["count"] > 1 }
    many["count"] -= 1
    events.insert(events.index(many), many.merge("count" => 1))
    assert_includes replay("--compare --strict", status: 0).first, "matches"
  end

  def test_only_the_sections_that_both_releases_have_are_compared
    events.find { _1["section"] == "exits" }["section"] = "future"
    out, err = replay("--compare", status: 0)
    assert_includes out, "matches"
    assert_includes err, "did not compare 1 section"
    events.each { _1["section"] &&= "future" }
    assert_includes replay("--compare", status: 1).last, "knows no section"
  end

  def test_a_line_that_only_one_side_has_is_a_difference
    line = events.delete(first_of("result_line"))
    assert_includes replay("--compare", status: 3).first,
                    "recorded:  no such line\n  replayed:  #{line["key"]}: #{line["value"]}"
    events.insert(-2, line)
    events.insert(events.index(first_of("result")) + 1, line)
    assert_includes replay("--compare", status: 3).first, "replayed:  no such line"
  end

  def test_a_damaged_recording_never_matches
    blocks = File.binread("#{CASES}/rails/recording.rbl").split(/(?=\xB1RBK)/n)
    { 1 => 3, -2 => 3, -1 => 1 }.each do |damaged, status|
      write("a.rbl", blocks.dup.tap { _1[damaged] = _1[damaged].succ }.join)
      assert_includes rbloupe("replay --compare a.rbl", status: status).last, "1 damaged block"
    end
  end

  def test_a_recording_that_is_cut_or_has_no_result_never_matches
    assert_includes rbloupe("replay --compare a.jsonl", status: 1).last, "no stored result"
    [events.index(first_of("result")), events.size - 5, events.size - 1].each do |length|
      out, err = replay("--compare", status: 1, list: events.first(length))
      assert_includes out, "0 matched, 0 differed, 1 failed"
      assert_includes err, "cannot compare edited.jsonl: it is incomplete"
    end
  end
end

class ReplayMissingIdsTest < Minitest::Test
  include ReplayCase

  def test_a_missing_id_is_named_with_its_event_and_fails_under_strict
    { "string" => "frame", "frame" => "stack", "stack" => "samples", "thread" => "samples",
      "process" => "thread" }.each do |missing, user|
      list = EVENTS.reject { _1[:event] == missing && _1[:id] == 1 }
      position = list.index { _1[:event] == user } + 1
      out, err = replay("", status: 0, list: list)
      assert_includes out, "97 samples"
      assert_includes err, "event #{position} (#{user}) refers to #{missing} 1, which is missing"
      assert_equal 1, err.scan("refers to").size
      assert_includes replay("--strict", status: 1, list: list).first, "1 failed"
    end
  end

  def test_warnings_are_bounded
    strays = (2..1001).map { { event: "samples", thread: 1, stack: _1, count: 1 } }
    write_events("a.jsonl", EVENTS.dup.insert(-2, *strays))
    out, err = rbloupe("report a.jsonl -f collapsed")
    assert_includes out, "[missing from the recording] 1000"
    assert_equal 11, err.lines.size
    assert_includes err, "and 990 more"
  end

  def test_an_id_that_is_defined_twice_is_named
    list = EVENTS.dup.insert(-2, { event: "string", id: 2, bytes: "other" })
    assert_includes replay("--strict", status: 1, list: list).last, "defines string 2 again"
  end
end

# Each file is refused with 256 MB of address space and a second of CPU time.
class HostileRecordingTest < Minitest::Test
  include ReplayCase

  HEADER = "\x89RBL\r\n\x1A\n\x01\0\0\0".b
  CAP = { rlimit_as: 256_000_000, rlimit_cpu: 1 }.freeze
  ZSTD_BLOCK = 128 * 1024

  def test_a_decompression_bomb_is_refused
    bomb = zstd(Array.new(8192) { ["\0", 1, ZSTD_BLOCK] }) # a gigabyte, in 32 KiB
    assert_refused_cheaply file(bomb, 1 << 30), "a block claims 1073741824 bytes"
    assert_refused_cheaply file(bomb, 1 << 21), "more than 32 times"
    assert_refused_cheaply file(bomb, 1000), "does not expand to the 1000 bytes"
  end

  def test_an_absurd_length_is_refused
    huge = "#{"\xFF" * 8}\x7F".b
    assert_refused_cheaply file("x", 1, stored: 0xFFFF_FFFF), "claims 4294967295 bytes"
    ["#{huge}\x06", "\x0B\x06\x01#{huge}"].each do |records|
      assert_refused_cheaply file(zstd([[records, 0, records.size]]), records.size), "byte 12"
    end
  end

  def test_a_stored_result_of_millions_of_lines_is_refused
    records = "\x01\x2A" * (ZSTD_BLOCK / 2) # empty result_line events
    payload = zstd(Array.new(15) { [records, 0, ZSTD_BLOCK] })
    raw = 15 * ZSTD_BLOCK
    write("hostile", HEADER + Array.new(4) { block(payload, raw, sequence: _1) }.join)
    assert_includes rbloupe("replay --compare hostile", status: 1, **CAP).last, "is too large"
  end

  def test_a_flood_of_processes_is_refused_and_the_next_file_is_replayed
    blocks = (1..400_000).each_slice(25_000).with_index.map do |ids, sequence|
      bytes = ids.flat_map { [4, 9, _1 | 128, (_1 >> 7) | 128, _1 >> 14] }.pack("C*")
      block(zstd([[bytes, 0, bytes.size]]), bytes.size, sequence: sequence)
    end
    assert_refused_cheaply HEADER + blocks.join, "it defines too much for its size"
    write_events("small.jsonl", [{ event: "start" }, { event: "end" }])
    assert_includes rbloupe("replay hostile small.jsonl", status: 1, **CAP).first,
                    "1 replayed, 1 failed"
  end

  def test_absurd_json_is_refused
    start = '{"event":"start"}'
    assert_refused_cheaply %(#{start}\n{"event":"title","title":#{"[" * 1_000_000}}\n#{start}\n),
                           "line 2: invalid JSON"
    assert_refused_cheaply %(#{start}\n{"event":"title","title":[#{"{}," * 690_000}{}]}\n), "line 2"
    assert_refused_cheaply %(#{start}\n{"event":"title","title":"), "line 2: the line is longer",
                           size: 1 << 30
  end

  private

  # A frame of blocks, each of bytes, a type (0 as it is, 1 repeated) and a size: see RFC 8878.
  def zstd(blocks)
    blocks.each.with_index(1).sum("\x28\xB5\x2F\xFD\0\x38".b) do |(bytes, type, size), number|
      [(size << 3) | (type << 1) | (number == blocks.size ? 1 : 0)].pack("V")[0, 3] + bytes.b
    end
  end

  def file(...) = HEADER + block(...)

  def block(payload, raw, stored: payload.bytesize, sequence: 0)
    header = "\xB1RBK".b + [sequence, stored, raw, Zlib.crc32(payload)].pack("V*")
    header + [Zlib.crc32(header)].pack("V") + payload
  end

  def assert_refused_cheaply(bytes, message, size: bytes.bytesize)
    write("hostile", bytes)
    File.truncate(path("hostile"), size)
    ["report hostile", "replay --compare hostile", "convert hostile out.rbl"].each do |line|
      assert_includes rbloupe(line, status: 1, **CAP).last, message
    end
  end
end
