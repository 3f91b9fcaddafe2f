# frozen_string_literal: true

require_relative "../support/cli_case"

# No option is silently ignored: it changes the output, or rbloupe says that it cannot.
class OptionsTest < Minitest::Test
  include CliCase

  SECOND = [
    { event: "process", id: 2, pid: 4022, ruby: "3.4.8", container_name: "web" },
    { event: "thread", id: 2, process: 2, name: "main" },
    { event: "exit_counting", process: 2, counting: true },
    { event: "string", id: 3, bytes: "Rates#fetch" },
    { event: "frame", id: 2, label: 3, path: 2, line: 9 },
    { event: "stack", id: 2, frame: 2 },
    { event: "samples", thread: 2, stack: 2, count: 5 },
    { event: "waits", thread: 2, stack: 2, ns: 10**9 },
    { event: "exits", thread: 2, stack: 2, insn: 3, count: 7 }
  ].freeze
  # What a format shows without being asked.
  SHOWN = { "json" => ["--source cpu", "--group-by process"],
            "stats" => ["--group-by process"], "compiles" => ["--group-by process"] }.freeze
  VALUES = { "--source" => %w[cpu wall exits], "--flame-min-width" => %w[0 50],
             "--group-by" => %w[none process container thread host] }.freeze

  def setup
    super
    start = EVENTS.first.merge(wall: true, exits: "exact")
    write_events("b.jsonl", [start, *EVENTS[1..-2], *SECOND, EVENTS.last])
  end

  def test_each_value_gives_its_own_report_or_a_message_in_every_format
    formats.product(VALUES.keys).each do |format, option|
      outputs = VALUES[option].filter_map { silent_output(format, "#{option} #{_1}") }

      assert_equal outputs.uniq.size, outputs.size, "#{format} ignores #{option}"
    end
  end

  def test_what_a_format_lacks_is_refused_before_any_work
    assert_refused "report b.jsonl -f stats --source wall", 2, "cannot go with the stats format"
    assert_refused "report b.jsonl --group-by thread", 2, "cannot go with the summary format"
    assert_refused "record -d 0.1 -p 1 --wall --source wall -f exits", 2, "cannot go with the exits"
    assert_refused "record -d 0.1 -p 1 --wall --on-cpu", 2, "--on-cpu cannot go with --wall"
    assert_refused "report a.jsonl --source wall", 1, "has no wall-clock time"
  end

  def test_an_idle_option_leaves_the_report_as_it_was_and_warns
    ["-f html --group-by host", "-f collapsed --flame-min-width 1", "-f exits --group-by thread",
     "-f stats --source cpu"].each do |words|
      out, err = rbloupe("report b.jsonl #{words}")

      assert_equal output_of("report b.jsonl #{words[/-f \w+/]}"), out
      assert_includes err, "changes nothing"
    end
  end

  def test_a_tracing_option_with_nothing_to_act_on_warns
    { "--no-drop-root" => "without a command", "--exits off --budget 5" => "--budget changes" }
      .to_a.product(["record -d 0.1", "top -n 1"]).each do |(words, warning), command|
        assert_includes rbloupe("#{command} --cgroup /none #{words}", status: 1).last, warning
      end
  end

  def test_an_option_of_another_action_is_refused_at_its_default_value_too
    checks = ["--window 10", "--spreads 4", "--threshold exits=25"]
    actions = ["add b.jsonl --name web", "check", "dashboard", "sync", "prune"]

    (actions - ["check"]).product(checks).each do |action, option|
      assert_refused "history #{action} #{option}", 2, "for history check, not #{action[/\w+/]}"
    end
    (actions - ["prune"]).each do |action|
      assert_refused "history #{action} --keep 14", 2, "for history prune, not #{action[/\w+/]}"
    end
  end

  def test_help_refuses_an_output_that_it_would_not_print
    assert_refused "help --man --commands", 2, "only one of"
    assert_refused "help record --bash-completion", 2, "name none"
  end

  def test_every_overridden_value_is_warned_of
    warnings = rbloupe("report b.jsonl -f json -f collapsed -o x.txt -o y.txt").last

    assert_equal %w[--format --output], warnings.scan(/(\S+) is given more than once/).flatten
    _, warnings = rbloupe("history check --threshold cpu=1,exits=5 --threshold exits=9", status: 1)

    assert_equal ["exits="], warnings.scan(/(\S+) is given more than once/).flatten
  end

  def test_an_earlier_value_is_not_dropped_silently
    assert_refused "report b.jsonl --container web --container db", 2, "only once"
    assert_refused "ps --container web --container db", 2, "only once"
    assert_includes rbloupe("report b.jsonl -f json -f collapsed").last, "only the last counts"
    assert_includes output_of("report b.jsonl -p 4021 -p 4022 -f folded -f folded"), "4022"
  end

  private

  def formats = rbloupe("report -f ?", status: 2).last[/one of (.*)/, 1].split(", ")

  # Gives nil if rbloupe says something about the option.
  def silent_output(format, option)
    out, err, = Open3.capture3(PROGRAM, "report", path("b.jsonl"), "-f", format, *option.split)
    return unless err.empty?

    assert_includes SHOWN[format], option if SHOWN.key?(format)
    out
  end
end
