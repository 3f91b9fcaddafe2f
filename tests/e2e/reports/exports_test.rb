# frozen_string_literal: true

require "pty"
require_relative "../support/cli_case"
require_relative "../support/rigs"

# pprof and callgrind_annotate read the exports, and show what `collapsed` and `json` hold.
class ExportsTest < Minitest::Test
  include CliCase

  RECORDINGS = { "rails" => File.join(Rigs::CHECKOUT, "tests/replay/rails/recording.rbl"),
                 "hostile" => Rigs.workload("hostile_names.jsonl") }.freeze
  CASES = ["rails", "rails --source exits --group-by thread", "hostile --source cpu",
           "hostile --source exits --group-by none", "hostile --group-by container"].freeze
  Frame = Struct.new(:name, :path, :line, :text)

  def setup
    super
    RECORDINGS.each { |name, file| FileUtils.cp(file, path(name)) }
  end

  def test_pprof_shows_each_stack_with_its_lines
    CASES.each do |words|
      expected = stacks(words).transform_keys do |frames|
        frames.map { "#{_1.name} #{_1.path}:#{_1.line}" }
      end
      assert_equal expected, pprof_stacks(words), words
    end
  end

  def test_pprof_shows_each_method_by_its_own_name
    ["rails", "hostile --source cpu"].each do |words|
      top = pprof(words, *%w[-top -sample_index=samples -nodefraction=0 -nodecount=0])
      expected = self_and_total(stacks(words)) { _1.map(&:name) }

      assert_equal expected.sort, rows_of(top).sort
      assert_includes top, "of #{processes(words).sum { _1["samples"] }} total"
    end
  end

  def test_pprof_labels_split_the_samples_as_json_does
    RECORDINGS.each_key do |name|
      tags = pprof_tags("#{name} --source cpu --group-by none")
      busy = processes(name).select { _1["samples"].positive? }
      threads = stacks("#{name} --source cpu --group-by thread")
                .map { |frames, count| [frames[0].name[/tid (\d+), pid/, 1], count] }

      assert_equal busy.to_h { [_1["pid"].to_s, _1["samples"]] }, tags["pid"]
      assert_equal sums(threads), tags["tid"]
      assert_equal busy.sum { (_1["samples"] * _1.dig("time", "gc") / 100).round },
                   tags.dig("state", "gc")
    end
  end

  def test_callgrind_annotate_shows_self_and_inclusive_costs_whatever_recurses
    CASES.each do |words|
      all = stacks(words)
      namesakes = namesakes(all.keys.flatten)
      expected = self_and_total(all) { activations(_1, namesakes, words.include?("none")) }
      total = all.values.sum

      assert_equal expected.transform_values(&:first).merge("PROGRAM TOTALS" => total),
                   costs(annotate(words))
      assert_equal expected.transform_values(&:last).merge("PROGRAM TOTALS" => total),
                   costs(annotate(words, "--inclusive=yes"))
    end
  end

  def test_a_negative_line_is_unknown_and_not_a_relative_one
    write("a.jsonl", read("a.jsonl").sub('"line":4', '"line":-4'))

    assert_match(/^fn=.*\n0 97$/, report("a.jsonl --format callgrind"))
  end

  def test_callgrind_annotate_puts_costs_beside_their_lines
    write("cart.rb", (1..5).map { "source #{_1}\n" }.join)
    write("a.jsonl", read("a.jsonl").sub("/app/cart.rb", "cart.rb"))

    assert_match(/^97 \(100.0%\) +source 4$/, annotate("a.jsonl", "--auto=yes"))
  end

  def test_summary_by_line_has_every_line_and_counts_a_recursive_one_once
    ["rails", "rails --source exits", "hostile", "hostile --source exits"].each do |words|
      lines = stacks("#{words} --group-by none").map do |frames, count|
        [words.end_with?("exits") ? frames[..-2] : frames, count]
      end
      rows = rows_of(report("#{words} --group-by none --format summary_by_line"))

      assert_equal self_and_total(lines) { _1.map(&:text) }.sort, rows.sort
      assert_equal rows.map(&:last).sort.reverse, rows.map(&:last)
    end
  end

  def test_summary_by_line_has_a_table_for_each_group
    tables = report("rails --format summary-by-line").split("\n\n").drop(1)
    expected = processes("rails").select { _1["samples"].positive? }.map do |process|
      ["#{process["samples"]} samples in [#{process["title"]} (pid #{process["pid"]})]",
       process["samples"]]
    end

    assert_equal expected, tables.map { [_1[/.*/], _1.scan(/^ +(\d+) /).flatten.sum(&:to_i)] }
  end

  def test_each_says_how_far_its_counts_can_be_trusted
    write("cut", read("hostile").lines[..-2].join)
    { "rails --source exits" => ["(lower bounds)", "At least "],
      "hostile --source exits" => ["(estimates)", "an estimate from", "7 samples were lost"],
      "cut" => ["(incomplete recording)", "cut short"] }.each do |words, doubts|
      texts = [pprof(words, "-comments"), annotate(words),
               report("#{words} --format summary-by-line"), report("#{words} --format speedscope")]
      texts.product(doubts) { |text, doubt| assert_includes text, doubt }
    end
  end

  def test_a_recording_without_samples_opens
    write_events("idle", EVENTS.reject { _1[:event] == "samples" })

    assert_includes pprof("idle", "-top"), "0% of 0 total"
    assert_includes annotate("idle"), "PROGRAM TOTALS"
    assert_match(/^0 samples$/, report("idle --format summary-by-line"))
  end

  def test_a_binary_format_is_refused_on_a_terminal
    PTY.open do |_, terminal|
      [[], ["-o", terminal.path]].each do |output|
        system(PROGRAM, *%w[report a.jsonl --format pprof], *output,
               chdir: @folder, out: output.empty? ? terminal : File::NULL, err: path("errors"))
        assert_equal 2, Process.last_status.exitstatus
        assert_match(/pprof format is binary.*\n.* -o profile.pb.gz/, read("errors"))
      end
    end
    output_of("report a.jsonl --format pprof -o #{File::NULL}")
  end

  private

  def report(words) = rbloupe("report #{words}").first.force_encoding(Encoding::UTF_8)
  def processes(words) = JSON.parse(report("#{words} --format json"))["processes"]
  def sums(pairs) = pairs.each_with_object(Hash.new(0)) { |(key, count), all| all[key] += count }

  # The `collapsed` format, as frames and counts.
  def stacks(words)
    report("#{words} --format collapsed").lines(chomp: true).to_h do |line|
      frames, _, count = line.rpartition(" ")
      [frames.split(";").map { frame_of(_1.gsub("\\x3B", ";")) }, count.to_i]
    end
  end

  def frame_of(text)
    name, path, line = text.match(/\A(.+) - (.+?)(?::(\d+))?\z/)&.captures
    Frame.new(name || text, path == "(unknown)" ? nil : path, line.to_i, text)
  end

  # The block names the frames of a stack.
  def self_and_total(stacks)
    stacks.each_with_object({}) do |(frames, count), all|
      names = yield frames
      names.uniq.each { (all[_1] ||= [0, 0])[1] += count }
      all[names.last][0] += count
    end
  end

  # The names in a table, each with its self and total counts.
  def rows_of(table)
    table.scan(/^ *([\d,]+)(?: +\S+%)+ +([\d,]+) +\S+%  (.+)$/)
         .map { |*counts, name| [name, counts.map { _1.delete(",").to_i }] }
  end

  def read_with(*command)
    out, err, status = Open3.capture3({ "HOME" => @folder }, *command, chdir: @folder)
    assert_equal ["", 0], [err, status.exitstatus], command.join(" ")
    out.force_encoding(Encoding::UTF_8)
  end

  def pprof(words, *options)
    report("#{words} -o out.pb.gz")
    read_with(File.join(Rigs.folder("pprof"), "pprof"), *options, "out.pb.gz")
  end

  # Wall-clock time is turned into samples. The hostile recording's waits are whole ones.
  def pprof_stacks(words)
    raw = pprof(words, "-raw")
    frames = raw.scan(/^ *(\d+): 0x0 M=1 (.*) s=\d+\(\)$/).to_h
    period = raw[/^PeriodType: wall.*\nPeriod: (\d+)/, 1]&.to_i
    sums(raw.scan(/^ +(\d+)(?: +(\d+))?: ([\d ]+)$/).map do |count, time, ids|
      [frames.fetch_values(*ids.split.reverse), period ? time.to_r / period : count.to_i]
    end).transform_values { _1 == _1.to_i ? _1.to_i : _1 }
  end

  def pprof_tags(words)
    pprof(words, "-tags", "-sample_index=samples").split("\n\n").to_h do |part|
      [part[/\w+/], part.scan(/^ +([\d.]+) \(.*?%\): (.*)$/).to_h { |n, text| [text, n.to_i] }]
    end
  end

  def annotate(words, *options)
    report("#{words} -o callgrind.out.1")
    read_with("callgrind_annotate", "--auto=no", "--threshold=100", *options, "callgrind.out.1")
  end

  def costs(text)
    text.scan(/^ *([\d,]+|\.) (?:\( ?[\d.]+%\)| {8})  (.+)$/)
        .to_h { |cost, function| [function, cost.delete(",").to_i] }
  end

  # The names and paths of frames that differ only in their folder.
  def namesakes(frames)
    frames.map { [_1.name, _1.path] }.uniq.group_by { |name, path| [name, path&.[](%r{[^/]*\z})] }
          .values.reject(&:one?).flatten(1)
  end

  # What callgrind_annotate calls the frames of a stack.
  def activations(frames, namesakes, add_root)
    levels = Hash.new(0)
    (add_root ? ["???:[all]"] : []) + frames.map do |frame|
      file, name = [frame.path || "???", frame.name.gsub("'") { "\\x27" }].map do |text|
        text.sub(/\A /) { "\\x20" }
      end
      name += " - #{file}" if namesakes.include?([frame.name, frame.path])
      level = levels[[file, name]] += 1
      "#{file}:#{name}#{"'#{level}" if level > 1}"
    end
  end
end
