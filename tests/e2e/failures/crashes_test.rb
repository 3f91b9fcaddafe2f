# frozen_string_literal: true

require_relative "../support/backtraces"
require_relative "../support/tracing"

# Real crashes, against the stack that Ruby gave just before each.
class CrashesTest < TracingTest
  CRASH = Rigs.workload("failures/crash.rb")
  WAYS = { "fault" => %w[SEGV Fiddle::Function#call], "c_abort" => %w[ABRT Fiddle::Function#call],
           "bus" => %w[BUS Process.kill], "killed" => %w[KILL Process.kill],
           "in_thread" => %w[SEGV Fiddle::Function#call],
           "after_overflow" => %w[ABRT Fiddle::Function#call] }.freeze

  def test_each_crash_has_its_first_signal_and_its_stack_and_other_ends_have_none
    recording, runs = run_each(any_ruby, [*WAYS.keys, "only_overflow", "terminated"])

    WAYS.each do |way, (signal, leaf)|
      crash = assert_crash(recording, runs[way], signal, "3.4")
      assert_equal [leaf, false], [crash["stack"].first["method"], crash["in_compiler"]], way
      assert_equal way == "in_thread" ? "doomed" : "main", crash["thread"]
    end
    %w[only_overflow terminated].each do |way|
      assert_nil recording.process(runs[way]["pid"]).fetch("crash")
    end
    assert_equal 2, recording.stderr.scan(/^survived$/).size
  end

  # Before 3.0 Ruby ends each crash with abort.
  needs_conda
  def test_the_first_signal_is_kept_when_another_ends_the_process
    recording, runs = run_each(Rubies.path("2.5.7"), ["fault"], options: [])

    assert_crash recording, runs["fault"], "SEGV", "2.5.7"
    assert_equal Signal.list["ABRT"], recording.process.dig("ended", "signal")
  end

  def test_a_fault_in_the_compiler_is_said_to_be_and_one_below_it_is_left_open
    recording, runs = run_each(any_ruby, %w[in_compiler below_compiler])

    assert assert_crash(recording, runs["in_compiler"], "SEGV", "3.4")["in_compiler"]
    assert_nil assert_crash(recording, runs["below_compiler"], "SEGV", "3.4").fetch("in_compiler")
    [recording.report, rbloupe("replay", "--verbose", recording.path).first].each do |text|
      assert_match(/SIGSEGV at .* in thread main \(.*?\), in the JIT compiler/, text)
      assert_match(/^ +Crash\.in_compiler - .*crash\.rb:\d+$/, text)
    end
  end

  def test_a_changed_crash_differs_from_the_stored_result
    recording, = run_each(any_ruby, ["bus"])
    events = rbloupe("convert", recording.path, "-").first
    edited = File.join(dir, "edited.jsonl")
    File.write(edited, events.sub(/("event":"crash".*"signal"):\d+/, '\1:4'))

    assert_match(/: matches/, rbloupe("replay", "--compare", recording.path).first)
    assert_match(/1 line differs; .* "crashes"/, rbloupe("replay", "--compare", edited).first)
  end

  private

  # Gives the recording, and what each run printed.
  def run_each(ruby, ways, options: ["--yjit"])
    commands = ways.map { |way| [ruby, *options, CRASH, way].join(" ") }
    recording = record("--", "sh", "-c", [*commands, "true"].join("; "))
    runs = recording.stdout.lines.map { JSON.parse(_1) }.group_by { _1["way"] }
    [recording, runs.transform_values { _1.reduce(:merge) }]
  end

  def assert_crash(recording, run, signal, version)
    crash = recording.process(run["pid"]).fetch("crash")
    recorded = crash["stack"].drop(1).map { _1.values_at("method", "path", "line") }

    assert_equal [Signal.list[signal], "SIG#{signal}"], crash.values_at("signal", "signal_name")
    assert_equal(*[run["stack"], recorded].map do |stack|
      Backtraces.normalise(stack.reverse.map { Backtraces::Frame.new(*_1) }, version)
    end)
    crash
  end
end
