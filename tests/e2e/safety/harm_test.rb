# frozen_string_literal: true

require_relative "../support/faults"

# Probes are only in targets, within their budget, and out when rbloupe cannot tend them.
# tools/bench/harm.rb has the times.
class HarmTest < TracingTest
  include Faults

  MODES = { default: [], wall: %w[--wall --native], exact: %w[--exits exact],
            compiles: %w[--compiles * --for-replay], off: %w[--exits off],
            allocations: %w[--allocations --exits off] }.freeze
  # ptrace(2): PTRACE_SEIZE and PTRACE_INTERRUPT stop it without a signal.
  DEBUGGER = <<~RUBY
    [0x4206, 0x4207].each { syscall(101, _1, Integer(ARGV[0]), 0, 0) }
    puts
    $stdout.flush
    $stdin.read
  RUBY

  MODES.each do |name, options|
    define_method("test_a_bystander_has_no_breakpoint_in_mode_#{name}") do
      target, bystander = Array.new(2) { start_checking }
      recording("-p", target.pid, options) do
        later = start_checking
        child = Integer(ask(bystander, "fork")[/\d+/])

        assert_equal name == :off, ProbedCode.breakpoints(target.pid).empty?
        [bystander.pid, later.pid, child].each { assert_empty ProbedCode.changed_pages(_1) }
      end
    end
  end

  def test_a_command_beside_a_bystander_is_counted_from_its_first_instruction
    bystander = start_checking
    result = record("--exits", "exact", "--", own_ruby, Rigs.workload("known_exits.rb"))

    assert_equal [true, 100_000], [result.process["exits"]["exact"], result.commonest_exit.last]
    assert result.process["invalidations"]["exact"]
    assert_empty ProbedCode.changed_pages(bystander.pid)
  end

  def test_a_fork_beside_a_bystander_is_counted_and_not_called_exact
    start_checking
    code = <<~RUBY
      200.times { 1.times { nil } }
      at_exit { Process.wait(fork { sleep 0.5; load #{Rigs.workload("known_exits.rb").dump} }) }
    RUBY
    fork = record("--exits", "exact", "--", own_ruby, "-e", code).processes.last["exits"]

    assert_equal [false, 100_000], [fork["exact"], fork.dig("sites", 0, "count")]
  end

  slow_test
  def test_a_crowd_that_forms_under_tracing_is_left_without_probes
    result = recording do
      Open3.popen2(*own_ruby, Rigs.workload("idle_forks.rb"), "600") do |_, output, master|
        output.gets
        eldest = File.read("/proc/#{master.pid}/task/#{master.pid}/children").split.first(50)
        Rigs.wait_for("the probes to be out") do
          [master.pid, *eldest].all? { ProbedCode.changed_pages(_1).empty? }
        end
      end
    end

    assert_match(/more than 512 processes run .*hold up every fork/, result.stderr)
  end

  def test_one_target_in_a_crowd_is_left_without_probes
    target = start_checking
    Open3.popen2(*own_ruby, Rigs.workload("idle_forks.rb"), "1500") do |_, output|
      output.gets
      result = recording("-p", target.pid) do
        Rigs.wait_for("the probes to be out") { ProbedCode.changed_pages(target.pid).empty? }
      end

      assert_includes result.stderr, "more than 512 processes"
    end
  end

  def test_nothing_watches_the_mappings_of_other_programs_or_times_their_bpf
    recording("-p", start_checking.pid) do |tracer|
      held = [tracer, keeper_of(tracer)].flat_map { Dir["/proc/#{_1}/fd/*"] }

      refute_match(/perf_event/, File.read("/proc/#{tracer}/maps"))
      assert_empty(held.select { File.symlink?(_1) && File.readlink(_1).include?("bpf-stats") })
    end
  end

  %w[auto exact].each do |mode|
    define_method("test_probes_are_out_within_100_ms_of_a_stop_with_exits_#{mode}") do
      target = start(own_ruby, Rigs.workload("worst_case.rb")).tap(&:hear)
      delays = nil
      recording("-p", target.pid, "--exits", mode) do |tracer|
        # A host that stalls is no fault of rbloupe's, so the quickest of some stops counts.
        delays = Array.new(5) { time_removal(target) { stop(tracer) }.tap { go_on(tracer) } }
      end

      assert_operator delays.min, :<, 0.1, delays
    end

    define_method("test_a_count_goes_on_after_a_stop_and_is_not_exact_with_exits_#{mode}") do
      target = start(own_ruby, Rigs.workload("many_sites.rb")).tap(&:hear)
      result = recording("-p", target.pid, "--exits", mode, "--budget", 50) do |tracer|
        time_removal(target) { stop(tracer) }
        ask(target, 5000)
        go_on(tracer)
        wait_for_probes(target)
      end
      exits = result.process["exits"]

      assert_equal [false, 0], exits.values_at("exact", "at_least")
      assert_includes result.report("--format", "exits"), "stopped" if mode == "exact"
      refute result.process["invalidations"]["exact"]
    end
  end

  def test_probes_come_out_when_a_debugger_holds_rbloupe
    target = start_checking
    recording("-p", target.pid, "--exits", "exact") do |tracer|
      debugger = nil
      time_removal(target) { debugger = start(RbConfig.ruby, "-e", DEBUGGER, tracer).tap(&:hear) }
      debugger.finish

      refute_empty wait_for_probes(target)
    end
  end

  %w[auto exact].each do |mode|
    define_method("test_without_its_keeper_no_count_is_called_exact_with_exits_#{mode}") do
      target = start(own_ruby, Rigs.workload("many_sites.rb")).tap(&:hear)
      result = recording("-p", target.pid, "--exits", mode) do |tracer|
        time_removal(target) { Process.kill("KILL", keeper_of(tracer)) }
        ask(target, 5000)
      end

      assert_includes result.stderr, "held the probes was killed"
      assert_nil result.process.dig("exits", "total")
      assert_nil result.process.dig("invalidations", "total")
    end
  end

  { bindings: %w[4.0.6 --zjit],
    one_constant: [Rubies.usual, "--yjit-call-threshold=1"] }.each do |kind, (ruby, *flags)|
    needs_conda if flags == ["--zjit"]
    define_method("test_too_many_invalidations_by_#{kind}_are_a_lower_bound") do
      target = start(Rubies.path(ruby), flags, Rigs.workload("costly.rb"), kind).tap(&:hear)
      found = recording("-p", target.pid) { ask(target, 500_000) }.process["invalidations"]

      assert_equal [false, nil], found.values_at("exact", "total")
      assert_includes 1..15_000, found["kinds"].values.sum
      assert_includes found["reason"], "budget"
    end
  end

  slow_test
  def test_deep_stacks_are_walked_less_often_and_keep_their_share
    code = <<~RUBY
      def burn(stop = Process.clock_gettime(2) + 0.05) = (nil while Process.clock_gettime(2) < stop)
      def deep(levels) = levels.zero? ? burn : deep(levels - 1)
      40.times { deep(3700); burn }
    RUBY
    stacks = record("--", own_ruby, "-e", code).stacks.select { |frames, _| frames.any?(/burn/) }
    deep, shallow = stacks.partition { |frames, _| frames.size > 1000 }.map { _1.map(&:last) }

    assert_equal [0], deep.map { _1 % 8 }.uniq
    assert_in_delta 0.5, deep.sum.fdiv(deep.sum + shallow.sum), 0.1
  end

  slow_test
  def test_invalidations_are_counted_again_once_they_have_been_paid_for
    code = <<~RUBY
      def burst = TracePoint.new(:c_call) { nil }.then { |hook| 20_000.times { hook.enable { nil } } }
      def rate = RATE
      def later = (Object.const_set(:RATE, 1); 100.times { rate }; Object.send(:remove_const, :RATE))
      burst
      stop = Time.now + 3
      "x".sum while Time.now < stop
      later
    RUBY
    found = record("--budget", 20, "--", own_ruby, "-e", code).process["invalidations"]

    refute found["exact"]
    assert_operator found["kinds"]["constant"], :>, 0
  end

  def test_a_forks_invalidations_are_exact_if_none_came_before_its_probes
    code = <<~RUBY
      def rate = RATE
      RATE = 1
      100.times { rate }
      [0.5, nil].each do |pause|
        Process.wait(fork { sleep pause if pause; Object.send(:remove_const, :RATE); sleep 0.1 })
      end
    RUBY
    _, patient, hasty = record("--", own_ruby, "-e", code).processes
    expected = patient["stats_change"]["invalidation_count"]

    assert_operator expected, :>, 0
    assert_equal [expected, false], patient["invalidations"].values_at("total", "tracepoint_exact")
    assert_includes [nil, expected], hasty["invalidations"]["total"]
  end

  private

  def go_on(tracer) = Process.kill("CONT", tracer)

  def wait_for_probes(target)
    Rigs.wait_for("the probes") { ProbedCode.breakpoints(target.pid).then { _1 if _1.any? } }
  end

  def time_removal(target)
    addresses = wait_for_probes(target)
    started = Rigs.now
    yield
    File.open("/proc/#{target.pid}/mem") do |memory|
      Rigs.wait_for("the probes to go") { addresses.none? { memory.pread(1, _1).ord == 0xcc } }
    end
    (Rigs.now - started).tap { assert_empty ProbedCode.breakpoints(target.pid) }
  end
end
