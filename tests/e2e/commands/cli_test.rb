# frozen_string_literal: true

require_relative "../support/cli_case"

class UsageTest < Minitest::Test
  include CliCase

  def test_version_is_one_line
    assert_match(/\Arbloupe \d+\.\d+\.\d+\n\z/, output_of("--version"))
  end

  def test_every_listed_command_has_help_with_examples
    commands = output_of("--help")[/^Commands:\n(.*?)\n\n/m, 1].scan(/^  (\w+)/).flatten
    assert_includes commands, "report"
    (commands - ["help"]).each do |command|
      help = output_of("help #{command}")
      assert_match(/\AUsage: rbloupe #{command} .*^Examples:/m, help)
      assert_equal help, output_of("#{command} --help")
    end
  end

  def test_a_typo_suggests_the_nearest
    assert_refused "reprot", 2, "Did you mean `rbloupe report`?"
    assert_refused "help covert", 2, "Did you mean `rbloupe convert`?"
    assert_refused "report a.jsonl --fromat json", 2, "Did you mean --format?"
    assert_refused "report a.jsonl --format flamgraph", 2, "Did you mean flamegraph?"
    assert_refused "report a.jsonl --group-by threads", 2, "Did you mean thread?"
  end

  def test_wrong_usage_says_what_is_wrong
    assert_refused "", 2, "Usage: rbloupe COMMAND"
    assert_refused "report", 2, "needs a recording"
    assert_refused "diff a.jsonl b.jsonl c.jsonl", 2, 'unexpected argument "c.jsonl"'
    assert_refused "report a.jsonl -o a.xyz", 2, "Add --format"
    assert_refused "record -d 0.1 --raw-file -", 2, "Add -o FILE"
    assert_refused "record -d 0.1 --raw-file - -o -", 2, "Add -o FILE"
    assert_refused "convert a.jsonl", 2, "needs two files"
    assert_refused "convert a.jsonl a.svg", 2, "End it in .rbl or .jsonl"
  end

  def test_a_message_cannot_act_on_the_terminal
    assert_refused "report \e[2J", 1, 'cannot read \x1B[2J: no such file'
  end
end

class ReportCommandTest < Minitest::Test
  include CliCase

  def test_the_default_is_the_summary
    assert_includes output_of("report a.jsonl"), "Cart#total"
    assert_equal output_of("report a.jsonl --format summary"), output_of("report a.jsonl")
  end

  def test_the_extension_picks_the_format_unless_one_is_given
    assert_empty output_of("report a.jsonl -o a.svg")
    assert_includes read("a.svg"), "<svg"
    rbloupe("report --input a.jsonl --file a.svg --format folded --flame-min-width 0.5")
    assert_equal collapsed(97), read("a.svg")
  end

  def test_source_and_grouping_reach_the_report
    assert_match(/\A[^;]*4021[^;]*;Cart#total/,
                 output_of("report a.jsonl -f collapsed --source cpu --group-by process"))
    assert_refused "report a.jsonl -f collapsed --source wall", 1, "--wall"
  end

  def test_pipes_work_on_both_sides
    assert_equal collapsed(97),
                 output_of("report - -f collapsed -o /dev/stdout", stdin_data: read("a.jsonl"))
  end

  def test_a_cut_recording_gives_its_whole_blocks
    output_of("convert a.jsonl a.rbl")
    write("cut", read("a.rbl").chop)
    out, err = rbloupe("report cut -f collapsed")
    assert_equal collapsed(96), out
    assert_includes err, "cut is incomplete"
    assert_equal [true, false], [complete?("a.rbl"), complete?("cut")]
  end

  def test_a_damaged_recording_and_its_copy_are_incomplete
    output_of("convert a.jsonl a.rbl")
    blocks = read("a.rbl").split(/(?=\xB1RBK)/n)
    write("a.rbl", [*blocks[..-3], blocks[-2].reverse, blocks[-1]].join)
    assert_includes rbloupe("convert a.rbl copy.jsonl").last, "skipped 1 damaged block"
    %w[a.rbl copy.jsonl].each do |name|
      assert_equal collapsed(91), rbloupe("report #{name} -f collapsed").first
      assert_equal false, complete?(name)
    end
  end

  def test_what_is_no_recording_is_refused
    { "" => "it is empty", "puts 1\n" => "not an rbloupe recording",
      "# a note\n{}\n" => "has no comments", "```json\n{}\n```\n" => "Markdown fences",
      "\x89RBL\r\n\x1A\n\x02\0\0\0" => "version 2 is newer",
      "\x89RBL\r\n\x1A\n\x01\0\0\0" => "no events" }.each do |bytes, message|
      write("bad", bytes)
      assert_refused "report bad", 1, message
    end
    assert_refused "diff . a.jsonl", 1, "it is a folder"
  end

  def test_a_failure_leaves_existing_files_alone
    write("a.svg", "kept")
    assert_refused "report missing -o a.svg", 1, "no such file"
    assert_refused "report a.jsonl -f json -o ./a.jsonl", 2, "is the recording itself"
    assert_equal "kept", read("a.svg")
    assert_equal %w[a.jsonl a.svg], Dir.children(@folder).sort
  end

  def test_write_errors_are_reported
    assert_refused "report a.jsonl -f json -o /dev/full", 1, "no space left on device"
    assert_refused "report a.jsonl -o none/a.svg", 1, "Create its folder first."
  end

  private

  def complete?(name) = JSON.parse(rbloupe("report #{name} -f json").first).fetch("complete")
end

class ConvertCommandTest < Minitest::Test
  include CliCase

  def test_a_round_trip_changes_nothing
    odd = { "event" => "notice", "process" => ((2**64) - 1).to_s, "message" => { "hex" => "00ff" } }
    write_events("a.jsonl", EVENTS.dup.insert(1, odd))
    ["a.jsonl a.rbl", "a.rbl b.jsonl", "b.jsonl b.rbl"].each { |pair| output_of("convert #{pair}") }
    assert_equal read("a.rbl"), read("b.rbl")
    assert_equal odd, JSON.parse(output_of("convert b.rbl -").lines[1])
  end

  def test_what_is_left_out_is_named
    write_events("a.jsonl", EVENTS.dup.insert(1, { event: "future" }))
    assert_includes rbloupe("convert a.jsonl a.rbl").last,
                    'skipped 1 event of unknown kind (at line 2: "future")'
  end

  def test_a_bad_line_is_named_and_nothing_is_written
    write_events("a.jsonl", EVENTS.dup.insert(2, { event: "clock", elapsed_ns: "soon" }))
    assert_refused "convert a.jsonl a.rbl", 1, 'line 3: "elapsed_ns" of clock must be'
    assert_equal ["a.jsonl"], Dir.children(@folder)
  end
end
