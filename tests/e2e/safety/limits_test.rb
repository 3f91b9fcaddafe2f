# frozen_string_literal: true

require_relative "../support/tracing"

# Past each limit, rbloupe drops what is new, says so, keeps its totals right and goes on.
class LimitsTest < TracingTest
  ROUNDS = 12

  # Each round makes 1,000 exits, in a new thread and under a new frame.
  def rounds_under(limit)
    process = start(any_ruby, "--yjit", Rigs.workload("steady.rb")).tap(&:hear)
    recording("-p", process.pid, "--exits", "exact", "--rate", 1, "--limit", limit) do |tracer|
      yield tracer if block_given?
      work(*[process] * ROUNDS)
    end
  end

  def notices(recording) = recording.json["notices"].map { _1["message"] }.join("\n")

  def assert_counted_and_marked(recording, limit, mark)
    stacks = recording.stacks("--source", "exits", "--group-by", "thread")
    additions = recording.process["exits"]["sites"].select { _1["insn"] == "opt_plus" }

    assert_equal(1000 * ROUNDS, additions.sum { _1["count"] })
    assert_includes stacks.keys.join, mark
    assert_includes notices(recording), "--limit #{limit} was reached"
    assert_includes recording.stderr, "--limit #{limit} was reached"
  end

  { "stacks=5" => "[stack dropped]", "frames=8" => "[frame dropped]",
    "threads=4" => "(other threads)" }.each do |limit, mark|
    define_method("test_past_#{limit}_the_earlier_ones_stay") do
      recording = rounds_under(limit)

      assert_counted_and_marked recording, limit, mark
      assert_match(/round_1\b/, recording.stacks("--source", "exits").keys.join)
    end
  end

  def test_past_the_memory_limit_nothing_new_is_kept
    recording = rounds_under("memory=1M") { wait_for_event('"event":"notice"') }

    assert_counted_and_marked recording, "memory=1048576", "[stack dropped]"
  end

  def test_a_ruby_past_the_process_limit_is_counted_once_and_followed_when_there_is_room
    first = start_worker
    second = nil
    recording = recording("-p", Process.pid, "--limit", "processes=2") do
      second = start_worker
      wait_for_event('"event":"notice"')
      first.finish
      wait_for_event(%("pid":#{second.pid},))
      work(second)
    end

    assert_equal 1, recording.json.dig("lost", "processes")
    assert_includes notices(recording), "--limit processes=2 was reached"
    assert_operator recording.process(second.pid)["samples"], :>, 0
  end

  # As after a deploy. The two are this Ruby and the first worker's.
  needs_conda
  def test_a_binary_that_nothing_runs_gives_way_to_one_that_found_no_room
    first = start_worker(Rubies.path("3.4.8"))
    second = nil
    recording = recording("-p", Process.pid, "--limit", "binaries=2") do |tracer|
      second = start_worker(Rubies.path("3.3.6"))
      wait_for_event('"event":"notice"')
      first.finish
      wait_for_event(%("pid":#{second.pid},"ns_pid":#{second.pid},"ruby":"3.3.6"))
      work(second)

      assert_empty Dir["/proc/#{tracer}/fd/*"].filter_map { target_of(_1) }.grep(/libruby.*3\.4/)
    end

    assert_includes notices(recording), "more than 2 Ruby binaries"
    assert_operator recording.samples_in(/Worker\.work/), :>, 0
    assert_equal 1, recording.json.dig("lost", "processes")
  end

  private

  def new_recording_path = File.join(dir, "recording.jsonl")

  def wait_for_event(text) = Rigs.wait_for(text) { File.read(new_recording_path).include?(text) }

  def target_of(link)
    File.readlink(link)
  rescue Errno::ENOENT
    nil
  end
end
