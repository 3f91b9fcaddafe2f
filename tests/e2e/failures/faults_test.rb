# frozen_string_literal: true

require_relative "../support/faults"

# Out of disk, room or time, rbloupe's results are right or say that they are not.
class FaultsTest < TracingTest
  include Faults

  EXITS = 10_000

  slow_test
  def test_a_full_counts_map_loses_exits_and_counts_them
    target = start_sites
    result = recording("-p", target.pid, "--exits", "exact", "--limit", "counts=16") do
      ask(target, 100_000)
    end

    assert_accounted_for 100_000, result
  end

  def test_after_a_full_ring_buffer_names_are_right_and_nothing_is_unaccounted_for
    target = start_sites
    result = recording("-p", target.pid, "--exits", "exact", "--limit", "ring=64K") do |tracer|
      while_frozen(tracer) { ask(target, EXITS) }
      ask(target, EXITS)
    end

    assert_accounted_for 2 * EXITS, result
    assert_operator result.process["exits"]["sites"].size, :>, 250, "more than one ring holds"
  end

  def test_a_fork_and_an_end_that_a_full_ring_buffer_hid_are_made_up_for
    filler = start_sites
    parent = start_checking
    ending = start_checking
    child = nil
    result = recording([filler, parent, ending].map { |one| ["-p", one.pid] },
                       "--exits", "exact", "--limit", "ring=64K") do |tracer|
      while_frozen(tracer) do
        ask(filler, EXITS)
        child = Integer(ask(parent, "fork")[/\d+/])
        ending.finish
      end
      wait_until_attached(tracer, child)
    end

    assert_operator result.json.dig("lost", "processes"), :>=, 1
    assert_equal([false] * 4, result.processes.map { |process| process.dig("exits", "exact") })
    ended = events_of(result.path).select { |event| event["event"] == "process_end" }
    assert_equal 1, ended.size
  end

  slow_test
  def test_after_a_freeze_counts_are_exact_and_no_span_has_more_than_its_time
    target = start_sites
    busy = start_worker(own_ruby)
    result = recording("-p", target.pid, "-p", busy.pid, "--exits", "exact") do |tracer|
      while_frozen(tracer) do
        ask(target, EXITS)
        work_for(3.2, busy)
      end
    end

    assert_equal [true, EXITS], result.process(target.pid)["exits"].values_at("exact", "total")
    assert_match(/stopped or held up for at least \d+ s/, result.stderr)
    assert_match(/stopped or held up/, result.report("--format", "summary"))
    assert_honest_spans events_of(result.path), 3
  end

  def test_two_rbloupes_both_count_exactly_and_one_may_leave_first
    target = start_sites
    words = ["-p", target.pid, "--exits", "exact"]
    inner = nil
    outer = recording(words) do
      inner = recording(words) { ask(target, EXITS) }
      ask(target, EXITS)
    end

    assert_equal [true, EXITS], inner.process["exits"].values_at("exact", "total")
    assert_equal [true, 2 * EXITS], outer.process["exits"].values_at("exact", "total")
  end

  def test_two_rbloupes_each_keep_their_own_budget
    target = start(own_ruby, Rigs.workload("worst_case.rb")).tap(&:hear)
    inner = truth = nil
    outer = recording("-p", target.pid) do
      inner = recording("-p", target.pid) { truth = Integer(ask(target, 1)) }
    end

    [inner, outer].map { |result| result.process["exits"] }.each do |exits|
      refute exits["exact"]
      assert_includes 1...(truth / 4), exits["at_least"]
      assert_in_epsilon truth, exits["total"], 0.5 if exits["total"]
    end
    Rigs.wait_for("the probes to leave") { ProbedCode.changed_pages(target.pid).empty? }
  end

  def test_a_full_disk_ends_the_recording_which_keeps_what_was_written
    target = start_sites
    disk = small_disk("4k")
    tracer = start_record("#{disk.folder}/full.rbl", "-p", target.pid, "--exits", "exact",
                          through: disk.entry).tap(&:hear)
    path = "#{disk.from_outside}/full.rbl"
    Rigs.wait_for("a first second") { Recording.new(path).processes.any? }
    ask(target, EXITS)

    assert_match(/cannot write .*full\.rbl: no space left.*\n.*Free some space/i,
                 tracer.output.read)
    assert_equal 1, tracer.waiter.value.exitstatus
    kept = Recording.new(path)
    assert_equal [false, false], [kept.json["complete"], kept.process["exits"]["exact"]]
    assert_equal "done", ask(target, EXITS)
    Rigs.wait_for("the probes to leave") { ProbedCode.changed_pages(target.pid).empty? }
  end

  def test_a_report_that_does_not_fit_spares_the_old_one_and_the_recording
    disk = small_disk("8k")
    File.write("#{disk.from_outside}/report.html", "old")
    _, errors, status = Open3.capture3(*disk.entry, RBLOUPE, "record", "--exits", "exact",
                                       "--raw-file", "#{dir}/whole.rbl",
                                       "-o", "#{disk.folder}/report.html",
                                       "--", *own_ruby, Rigs.workload("known_exits.rb"))

    assert_equal 1, status.exitstatus
    assert_match(/Wrote the recording to.*cannot write .*report\.html: no space left/im, errors)
    assert_equal ["report.html"], Dir.children(disk.from_outside)
    assert_equal "old", File.read("#{disk.from_outside}/report.html")
    assert Recording.new("#{dir}/whole.rbl").process["exits"]["exact"]
  end

  private

  Disk = Struct.new(:folder, :pid) do
    def entry = ["nsenter", "--mount", "--target", pid.to_s]

    def from_outside = "/proc/#{pid}/root#{folder}"
  end

  def small_disk(size)
    FileUtils.mkdir(folder = File.join(dir, "disk"))
    holder = start("unshare", "--mount", "sh", "-c",
                   'mount -t tmpfs -o "size=$0" tmpfs "$1" && echo && exec cat', size, folder)
    Disk.new(folder, holder.tap(&:hear).pid)
  end

  def start_sites = start(own_ruby, Rigs.workload("many_sites.rb")).tap(&:hear)

  # As when its container is paused: the probes stay in.
  def while_frozen(tracer)
    both = [keeper_of(tracer), tracer].each { stop(_1) }
    yield
  ensure
    both&.reverse_each { Process.kill("CONT", _1) }
  end

  def work_for(seconds, worker)
    deadline = Rigs.now + seconds
    work(worker) while Rigs.now < deadline
  end

  def events_of(path)
    rbloupe("convert", path, "#{path}.jsonl")
    File.readlines("#{path}.jsonl").map { |line| JSON.parse(line) }
  end

  def samples_in(events) = events.sum { |one| one["event"] == "samples" ? one["count"] : 0 }

  # No thread can have more than 99 samples a second, and the long span is not cut short.
  def assert_honest_spans(events, longest)
    spans = events.slice_before { |event| event["event"] == "clock" }.drop(1)
    ends = [0, *spans.map { |span| span.first["elapsed_ns"] / 1e9 }]
    lengths = ends.each_cons(2).map { |from, to| to - from }
    counts = spans.map { |span| samples_in(span) }

    counts.zip(lengths) { |count, length| assert_operator count, :<=, (99 * length * 1.1) + 4 }
    assert_operator lengths[counts.index(counts.max)], :>=, longest
  end

  def assert_accounted_for(truth, result)
    exits = result.process["exits"]
    lost = result.json.dig("lost", "exits")

    assert_operator lost, :>, 0
    assert_equal truth, exits["sites"].sum { |site| site["count"] } + lost
    assert_equal [false, nil], exits.values_at("exact", "total")
    assert_match(/exits were lost/, result.report("--format", "exits"))
    exits["sites"].each do |site|
      assert_equal ["Object##{"long_" * 40}#{site["line"]}", "sites.rb", "opt_plus"],
                   site.values_at("method", "path", "insn")
      assert_operator site["count"], :<=, truth / 500
    end
  end
end
