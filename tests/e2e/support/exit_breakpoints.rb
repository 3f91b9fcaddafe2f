# frozen_string_literal: true

require_relative "probed_code"

# Tests of where the probes are, which must hold however the kernel is asked for
# them. `tracer_prefix` is what rbloupe is run through.
module ExitBreakpoints
  def tracer_prefix = []

  # They make no exits until they are told to, so their probes stay in.
  def start_twins
    ruby = ProbedCode.private_ruby(dir)
    Array.new(2) { start(ruby, Rigs.workload("worst_case.rb"), 1_000_000).tap(&:hear) }
  end

  def trace_events
    mount = Dir.mktmpdir("tracefs", dir)
    list = 'mount -t tracefs none "$0" && cat "$0/uprobe_events"'
    text, status = Open3.capture2("unshare", "-m", "sh", "-c", list, mount)

    assert_predicate status, :success?
    text.scan(%r{^p:rbloupe/\S+})
  end

  def breakpoints(process) = ProbedCode.breakpoints(process.pid).size

  def planted_exits(result)
    site = result.process.dig("exits", "sites")&.find { _1["method"] == "Object#add" }
    site ? site["count"] : flunk(result.report("--format", "exits"))
  end

  def signal(name, tracer)
    Process.kill(name, tracer)
    Rigs.wait_for("rbloupe to stop") { File.read("/proc/#{tracer}/status").match?(/^State:\tT/) }
  end

  def test_only_the_target_has_probes_and_its_exits_are_counted
    target, bystander = start_twins
    truth = nil
    result = recording("-p", target.pid, "--budget", 50, through: tracer_prefix) do |tracer|
      refute_equal 0, breakpoints(target)
      assert_empty ProbedCode.changed_pages(bystander.pid)
      truth, = [target, bystander].map { _1.say(0.2) || Integer(_1.hear) }
      signal("TSTP", tracer)

      assert_equal 0, breakpoints(target)
    end

    assert_equal truth, planted_exits(result)
    assert_equal [0, []], [breakpoints(target), trace_events]
  end

  # The late one is seen as it starts, and the probes of the whole binary give way mid-count.
  def test_a_bystander_that_comes_later_loses_the_probes_and_the_count_stays_exact
    ruby = ProbedCode.private_ruby(dir)
    target = start(ruby, Rigs.workload("worst_case.rb")).tap(&:hear)
    truth = nil
    result = recording("-p", target.pid, "--exits", "exact", through: tracer_prefix) do
      2.times { target.say(0.5) }
      late = start(ruby, Rigs.workload("worst_case.rb")).tap(&:hear)
      Rigs.wait_for("the bystander to be spared") { breakpoints(late).zero? }
      truth = target.say(0.1) || Array.new(3) { Integer(target.hear) }.last
    end

    assert_equal [true, truth], [result.process.dig("exits", "exact"), planted_exits(result)]
  end

  def test_a_killed_run_leaves_no_probe_and_the_next_run_removes_the_rest
    target, = start_twins
    left = keeper = nil
    recording("-p", target.pid, through: tracer_prefix) do |tracer|
      refute_equal 0, breakpoints(target)
      keeper = keeper_of(tracer)
      # While it runs, it may define more events.
      signal("STOP", keeper)
      left = trace_events
      Process.kill("KILL", tracer, keeper)
    end
    Rigs.wait_for("the probes to go") { breakpoints(target).zero? }
    Rigs.wait_for("the kernel to close the keeper's files") { ended?(keeper) }

    assert_equal left, trace_events
    recording("-p", target.pid, through: tracer_prefix) { assert_empty left & trace_events }

    assert_empty trace_events
  end

  private

  def ended?(pid)
    File.read("/proc/#{pid}/status").match?(/^State:\tZ.*^Threads:\t1$/m)
  rescue Errno::ENOENT, Errno::ESRCH
    true
  end
end
