# frozen_string_literal: true

require_relative "../support/cpu_limits"
require_relative "../support/exit_breakpoints"
require_relative "../support/tracing"

# --exits auto: exact while the probes fit in the budget, and honest when they do not.
class BudgetTest < TracingTest
  include ExitBreakpoints

  WORST_CASE = Rigs.workload("worst_case.rb")

  def own_ruby = ProbedCode.private_ruby(dir)

  def start_worst_case(*arguments) = start(own_ruby, WORST_CASE, *arguments).tap(&:hear)

  def run_for(process, seconds)
    process.say(seconds)
    Integer(process.hear)
  end

  def site_count(exits) = exits["sites"].select { _1["method"] == "Object#add" }.sum { _1["count"] }

  def test_a_few_exits_are_counted_exactly
    process = start_worst_case(1_000_000)
    truth = nil
    exits = recording("-p", process.pid) { truth = run_for(process, 0.1) }.process["exits"]

    assert_equal [true, false, 1.0], exits.values_at("exact", "estimated", "coverage")
    assert_equal truth, site_count(exits)
  end

  needs_conda
  def test_the_first_window_is_not_spent_while_other_rubies_are_analysed
    busy = start(any_ruby, "--yjit", Rigs.workload("self_checking.rb"), 0.002).tap(&:hear)
    others = %w[3.3.6 4.0.6].map { start_worker(Rubies.path(_1)) }
    found = recording("-p", [busy, *others].map(&:pid).join(",")) { busy.say("check") || busy.hear }

    assert_includes found.process(busy.pid).dig("exits", "sites").map { _1["method"] }, "Object#add"
  end

  def test_the_tracer_says_what_its_traps_cost
    recording = record("--exits", "exact", "--", any_ruby, "--yjit", "-e",
                       "def add(n) = n + n; 50.times { add(1) }; 20_000.times { add(2**61) }")
    each_ns = recording.json.dig("tracer", "trap_cpu_s") * 1e9 / 20_000

    assert_includes 10..1_000_000, each_ns
  end

  slow_test
  def test_over_the_budget_there_is_an_estimate_with_its_coverage
    process = start_worst_case(1, 0.0005)
    truth = nil
    result = recording("-p", process.pid, "--budget", 2) { truth = run_for(process, 10) }
    exits = result.process["exits"]

    assert_equal [false, true], exits.values_at("exact", "estimated"), exits.inspect
    assert_in_epsilon truth, exits["total"], 0.3
    assert_operator exits["at_least"], :<, truth * 0.8
    assert_in_delta exits["at_least"].fdiv(truth), exits["coverage"], 0.1
    assert_operator exits.dig("probes", "cost_s"), :<, 0.02 * 10 * 1.5
    assert_match(/About [\d,]+ side exits \(95% interval [\d,]+ to [\d,]+\): an estimate/,
                 result.report("--format", "exits"))
  end

  def test_a_storm_of_exits_has_an_interval_that_holds_the_truth
    process = start_worst_case
    truth = nil
    exits = recording("-p", process.pid) { truth = run_for(process, 2) }.process["exits"]

    assert_includes 1..(truth / 10), exits["at_least"]
    assert_includes Range.new(*exits["interval"]), truth
    assert_operator exits.dig("sites", 0, "share"), :>, 99
  end

  def test_probes_come_out_while_a_write_of_the_recording_blocks
    target = start_worst_case
    File.mkfifo(path = File.join(dir, "pipe"))
    pipe = File.open(path, "r+b")
    unarmed = breakpoints(target)
    tracer = start("sh", "-c", 'exec "$@" 2>&1 >"$0"', path,
                   RBLOUPE, "record", "--raw-file", "-", "-o", "#{dir}/out.svg", "-p", target.pid)
    tracer.hear
    Rigs.wait_for("rbloupe to block") do
      pipe.write_nonblock("x" * 100_000, exception: false)
      File.read("/proc/#{tracer.pid}/wchan").include?("pipe_write")
    end
    armed = breakpoints(target)
    run_for(target, 0.5)

    assert_includes unarmed...armed, breakpoints(target)
  ensure
    pipe&.close
  end

  # `exits(n)` makes that many, and `busy(seconds)` none.
  PRELUDE = <<~RUBY
    def add(a, b) = a + b
    def exits(count) = count.times { add(2**62 - 1, 1) }
    def cpu = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
    def busy(seconds, stop = cpu + seconds) = (("x" * 100_000).sum while cpu < stop)
    200.times { add(1, 2) }
  RUBY

  def run_code(code) = record("--", own_ruby, "-e", PRELUDE + code)

  def test_exits_in_bursts_get_no_estimate
    assert_bursts_get_no_estimate
  end

  # Its rivals leave it a quarter of the CPU, in turns that are shorter than a window.
  def test_bursts_that_wait_for_a_cpu_get_none_either
    CpuLimits.on_one_cpu do
      3.times { start("sh", "-c", "while :; do :; done") }
      assert_bursts_get_no_estimate(rest: 0.1)
    end
  end

  def assert_bursts_get_no_estimate(rest: 0.25)
    exits = run_code("8.times { exits(20_000); busy(#{rest}) }").process["exits"]

    assert_equal [false, nil], exits.values_at("estimated", "total")
    assert_includes 1..160_000, exits["at_least"]
    assert_includes Range.new(*exits["interval"]), 160_000
  end

  # It takes about ten windows to tell such bursts from chance.
  slow_test
  def test_bursts_that_fall_between_the_windows_take_the_total_away
    result = record("--", own_ruby, Rigs.workload("exit_patterns.rb"), "hidden_bursts", 11)
    exits = result.process["exits"]

    assert_nil exits["total"]
    assert_includes Range.new(*exits["interval"]), Integer(result.stdout)
    assert_match(/Not Ranked/, result.report("--format", "exits"))
  end

  def test_the_vm_has_the_last_word_where_it_counts_exits_itself
    result = record("--", own_ruby, "--yjit-stats=quiet", Rigs.workload("exit_patterns.rb"),
                    "hidden_bursts", 1)
    exits, stats = result.process.values_at("exits", "stats")

    assert_equal [true, false], exits.values_at("total_from_vm", "exact")
    assert_equal [stats["side_exit_count"]] * 3, [exits["total"], *exits["interval"]]
  end

  def test_short_forks_share_one_budget_and_are_not_called_exact
    code = "40.times { Process.wait(fork { exits(20_000); busy(0.01) }) }"
    jobs = run_code(code).processes.drop(1)
    seen = jobs.map { _1.dig("exits", "at_least") }

    assert_equal [false], jobs.map { _1.dig("exits", "exact") }.uniq
    assert_includes 1..10, seen.count(&:positive?)
  end

  def test_a_fork_that_exits_and_then_executes_adds_nothing_to_its_parent
    job = "busy(0.005); exits(500); exec 'true'"
    parent = run_code("exits(5); 5.times { Process.wait(fork { #{job} }) }").processes.first

    assert_operator site_count(parent["exits"]), :<=, 5
  end

  def test_a_process_that_ran_while_rbloupe_was_stopped_is_not_exact
    shell = start("sh", "-c", '"$@" -e 1; echo; read -r go; "$@" -e "$0" & exec cat',
                  "#{PRELUDE}exits(5000); p $$", own_ruby)
    shell.hear
    known = start_worst_case
    pid = nil
    result = recording("-p", shell.pid, "-p", known.pid) do |tracer|
      Process.kill("STOP", tracer)
      shell.say
      pid = Integer(shell.hear)
      Rigs.wait_for("it to end") { File.read("/proc/#{pid}/status").match?(/^State:\tZ/) }
    end

    refute result.process(pid).dig("exits", "exact")
  end

  # More workers than have room for probes. The last gets work when a line comes, and the others
  # wake now and then.
  POOL = <<~'RUBY'
    def add(number) = number + number
    200.times { add(1) }
    master = Process.pid
    idle = Array.new(100) { fork { (sleep(1 + rand) && 1000.times { add(1) }) while Process.ppid == master } }
    Process.wait(fork do
      $stdout.syswrite("#{Process.pid}\n")
      sleep 0.2 while !$stdin.wait_readable(0)
      stop = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + 5
      add(2**61) && ("x" * 200_000).sum while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < stop
      $stdout.syswrite("done\n") && $stdin.read
    end)
    Process.kill("KILL", *idle) && Process.waitall
  RUBY

  slow_test
  def test_idle_workers_make_room_for_a_busy_one_and_not_for_each_other
    pool = start(ProbedCode.private_ruby(dir), script(POOL))
    busy = Integer(pool.hear)
    result = recording("-p", pool.pid) { pool.say || pool.hear }
    pool.finish
    watched = result.processes.select { _1.dig("exits", "coverage")&.positive? }

    assert_includes result.process(busy)["exits"]["sites"].map { _1["method"] }, "Object#add"
    assert_operator watched.size, :<=, 70
  end
end
