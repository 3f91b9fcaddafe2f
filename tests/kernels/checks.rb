# frozen_string_literal: true

require "etc"
require "socket"
require_relative "../e2e/support/exit_breakpoints"
require_relative "../e2e/support/tracing"

ENV["WAIT_SECONDS"] = "300"

# What must hold on every kernel. Loading the programs is slow under emulation, so there are few
# recordings. Between them they have each choice of --wall, --native and --diagnose, which the
# verifier sees differently.
class KernelTest < TracingTest
  include ExitBreakpoints

  KNOWN_EXITS = Rigs.workload("known_exits.rb")
  YJIT = %w[--disable-gems --yjit].freeze
  COMPILES = %w[--compiles * --for-replay --event-names page-faults].freeze
  PIDFD_OPEN = 434
  PIDFD_GETFD = 438
  PERF_EVENT_IOC_ID = 0x80082407
  UPROBE_PROGRAM = /^prog_type:\t2$/
  ALARMING = /WARNING|BUG|Oops|Call Trace|segfault|traps:|\bstall|lockup|uprobe|bpf|BPF/
  # The worker's own work is in the kernel so seldom that a recording can have no sample there.
  KERNEL_WORK = <<~RUBY
    trap("USR1") do
      100.times { File.binread("/dev/zero", 1 << 20) }
      stop = Worker.cpu_time + 0.3
      File.binread("/dev/zero", 1 << 20) while Worker.cpu_time < stop
      puts "done"
    end
  RUBY

  def setup
    super
    @log_lines = kernel_log.size
  end

  def teardown
    super
    assert_empty kernel_log.drop(@log_lines).grep(ALARMING)
    assert_equal "0\n", File.read("/proc/sys/kernel/tainted"), kernel_log.last(60).join
  end

  def kernel_log = IO.popen("dmesg", &:readlines)

  def site_count(process)
    process["exits"]["sites"].select { _1["method"] == "Cart#total" }.sum { _1["count"] }
  end

  # By the kernel's own count.
  def uprobe_hits(tracer)
    programs = Dir["/proc/#{tracer}/fdinfo/*"].filter_map do |path|
      File.read(path)
    rescue Errno::ENOENT
      nil # It has just been closed.
    end
    programs.grep(UPROBE_PROGRAM).sum { Integer(_1[/^run_cnt:\t(\d+)/, 1]) }
  end

  # Attaches to known_exits.rb before it makes its exits. Gives its report, and the probes' hits.
  # The target is this process and its children, so that rbloupe outlives the workload.
  def attach_to_known_exits(*options)
    target = start(any_ruby, YJIT, KNOWN_EXITS, "pause", "loop").tap(&:hear)
    hits = nil
    File.write("/proc/sys/kernel/bpf_stats_enabled", "1")
    result = recording(options, "-p", Process.pid) do |tracer|
      assert_predicate target.finish, :success?
      hits = uprobe_hits(tracer)
    end
    [result.process(target.pid), hits]
  end

  # A Ruby whose VM is in a file that nothing has run yet. The rest is linked, to save time.
  def new_ruby
    prefix = File.dirname(any_ruby, 2)
    vm, rest = Dir["#{prefix}/lib/*"].partition { File.basename(_1).start_with?("libruby.so") }
    FileUtils.mkdir(["#{dir}/bin", "#{dir}/lib"])
    FileUtils.ln_s(rest, "#{dir}/lib")
    FileUtils.cp_r(vm, "#{dir}/lib", dereference_root: false)
    FileUtils.cp(any_ruby, "#{dir}/bin", preserve: true)
    "#{dir}/bin/ruby"
  end

  # Until there are that many, and they are not the `former` ones. Gives their ids.
  def wait_for_timers(tracer, count, former = [])
    Rigs.wait_for("new timers") do
      ids = perf_event_ids(tracer)
      ids if ids.size == count && ids != former
    end
  end

  def perf_event_ids(pid)
    pidfd = IO.for_fd(syscall(PIDFD_OPEN, pid, 0))
    Dir["/proc/#{pid}/fd/*"].select { File.readlink(_1).include?("perf_event") }.map do |path|
      event = IO.for_fd(syscall(PIDFD_GETFD, pidfd.fileno, Integer(File.basename(path)), 0))
      String.new.tap { event.ioctl(PERF_EVENT_IOC_ID, _1) }.unpack1("Q").tap { event.close }
    end
  rescue Errno::ENOENT, Errno::EBADF, Errno::ENOTTY
    [] # A descriptor has just been closed.
  ensure
    pidfd&.close
  end

  def status_for(uid)
    Process::Sys.seteuid(uid)
    Socket.tcp("127.0.0.1", 9436) do |socket|
      socket.write("GET /report.json HTTP/1.0\r\n\r\n")
      socket.read.split[1]
    end
  rescue Errno::ECONNREFUSED
    nil
  ensure
    Process::Sys.seteuid(0)
  end

  def assert_kept_for_replay(result, process)
    return assert_includes result.stderr, "keeps nothing" if process["ruby"].start_with?("3.3")

    events, = rbloupe("convert", result.path, "-")
    assert_match(/"ingredient".*Cart#total.*inline_bytes/, events)
  end

  def test_exits_are_exact_and_counters_are_caught_at_exit_fork_and_exec
    forking = script('at_exit { Process.wait(fork { sleep 0.1; exec "true" }) }')
    command = [any_ruby, YJIT, "-r", forking, KNOWN_EXITS]
    result = record("--exits", "exact", COMPILES, "--", command)
    process, fork = result.processes.sort_by { _1["pid"] }
    compiles = process.dig("compiles", "records")

    assert_equal 100_000, site_count(process)
    assert process["exits"]["exact"], process["exits"].inspect
    assert process["stats_at_exit"]
    assert_includes compiles.map { _1["method"] }, "Cart#total"
    assert_equal(process.dig("stats", "compiled_iseq_count"),
                 compiles.sum { _1["counters"]["compiled_iseq_count"].to_i })
    assert_kept_for_replay result, process
    assert fork["stats_at_exit"]
    assert_equal 0, fork.dig("stats_change", "compiled_iseq_count")
  end

  def test_default_exits_keep_to_a_budget
    process, hits = attach_to_known_exits("--native")

    assert_includes 1..hits, process["exits"]["at_least"]
    assert_operator hits, :<, 100_000
    assert_equal "Cart#total", process.dig("exits", "sites", 0, "method")
  end

  def test_trace_events_are_for_kernels_whose_links_cannot_keep_to_a_process
    recording("-p", start_twins.first.pid) do
      assert_equal Etc.uname[:release].match?(/\A(5\.|6\.1\.)/), trace_events.any?
    end
  end

  def test_doctor_says_that_exits_can_keep_to_a_budget
    text, errors, status = rbloupe("doctor", "--json", "-p", start_worker(any_ruby, *YJIT).pid)
    host, rubies = JSON.parse(text).values_at("host", "rubies")
    verdicts = [*host.values_at("uprobes", "last_counters", "exits_auto"),
                rubies.dig(0, "features", "side_exits")]

    assert_predicate status, :success?, text + errors
    assert_equal ["ok"], verdicts.map { _1["status"] }.uniq, text
  end

  def test_serve_names_every_count_across_its_parts
    target = start(any_ruby, YJIT, Rigs.workload("steady.rb")).tap(&:hear)
    serve = start("sh", "-c", 'exec "$@" 2>&1', "sh", RBLOUPE, "serve", "-p", target.pid,
                  %w[--listen 0 --exits exact --rotate 2s --dir], "#{dir}/kept")
    Rigs.wait_for("serve") { Dir["#{dir}/kept/*"].any? }
    rounds = (1..).find { work(target) && Dir["#{dir}/kept/*"].size > 2 }
    target.finish

    assert_predicate serve.finish, :success?, serve.output.read
    assert_equal 1000 * rounds, site_count(Recording.new("#{dir}/kept").process)
  end

  # The guest has no modules, and so no tcp_diag.
  def test_serve_tells_root_from_another_user
    start(RBLOUPE, "serve", "-p", start_worker.pid)
    Rigs.wait_for("a report") { status_for(0) == "200" }

    assert_equal "403", status_for(64_003)
  end

  def test_stacks_are_named_on_and_off_the_cpu
    worker = start_worker(any_ruby, *YJIT, "-r", script(KERNEL_WORK))
    # On a busy host, emulated probes can spend the default budget before any object is sampled.
    options = %w[--wall --native --allocations --rate 67 --budget 100]
    result = recording(options, "-p", worker.pid) do
      Process.kill("USR1", worker.pid)
      worker.hear
      10.times { work(worker) }
      Rigs.wait_for("the worker to block") { File.read("/proc/#{worker.pid}/stat").include?(") S") }
    end
    stacks = result.stacks.keys.map { |frames| frames.map { _1.split(" - ").first }.join(";") }

    refute_empty stacks.grep(/\A<main>;Worker.serve;Worker.work;Enumerable#map.*Integer#to_s/)
    refute_empty stacks.grep(/\A<main>;Worker.serve;IO#gets.*off-cpu/)
    refute_empty stacks.grep(/IO.binread[^;]*;\[rb_io_s_binread;.*;\[kernel: (?!unknown)/)
    assert_includes result.report("--format", "collapsed", "--source", "allocations"), ";[String]"
    assert_equal [0], result.json["lost"].values.uniq
  end

  def test_a_cpu_that_comes_online_is_sampled_and_again_after_it_was_offline
    online = "/sys/devices/system/cpu/cpu1/online"
    worker = start_worker(any_ruby, "--disable-gems")
    File.write(online, "0")
    result = recording("--exits", "off", "-p", worker.pid) do |tracer|
      for_both = 2 * Rigs.wait_for("timers") { perf_event_ids(tracer).size.nonzero? }
      File.write(online, "1")
      timers = wait_for_timers(tracer, for_both)
      %w[0 1].each { File.write(online, _1) }
      wait_for_timers(tracer, for_both, timers)
      system("taskset", "-apc", "1", worker.pid.to_s, out: File::NULL, exception: true)
      12.times { work(worker) }
    end

    assert_operator result.samples_in(/Worker.work/), :>, 30
  end

  def test_a_failed_walk_and_a_crash_are_kept
    crashing = script('at_exit { Process.setrlimit(:CORE, 0) || Process.kill("FPE", $$) }')
    result = record("--diagnose", "--wall", "--native", "--", "env", "SECRET=12345678", any_ruby,
                    "-r", crashing, Rigs.workload("failures/damage.rb"), "iseq", status: 136)
    crash = result.process["crash"]

    assert_equal %w[SIGFPE Process.kill], [crash["signal_name"], crash.dig("stack", 0, "method")]
    assert_match(/the same error\n.*frame 3: its iseq is another/,
                 rbloupe("replay", result.path)[0])
  end

  def test_rubies_that_start_later_are_found_whether_their_binary_is_known_or_new
    rubies = [any_ruby, new_ruby]
    workers = nil
    result = recording("--wall") do |tracer|
      workers = rubies.map { start_worker(_1, *YJIT) }
      workers.each { wait_until_attached(tracer, _1.pid) }
      10.times { work(*workers) }
    end
    busy = result.stacks("--group-by", "process").keys.select { _1.any?(/Worker.work/) }

    assert_includes result.process(workers.last.pid)["binary"], dir
    workers.each { |worker| assert_match(/\b#{worker.pid}\b/, busy.map(&:first).uniq.join(" ")) }
  end
end
