# frozen_string_literal: true

require_relative "../support/containers"
require_relative "../support/tracing"

# What `doctor` says, beside what `record` then does.
class DoctorTest < TracingTest
  NOBODY = %w[setpriv --reuid 65534 --regid 65534 --clear-groups].freeze
  # The workload switches threads so often that the usual budget would see only part of its waits.
  EVERYTHING = %w[--wall --budget 100 --compiles Cart#*].freeze
  # At each line, two threads contend for the GVL, leave the JIT, and invalidate its code.
  WORKLOAD = <<~RUBY
    class Cart
      def add(left, right) left + right end
      def total(price) add(price, price) end
      def now() Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) end
      def spin(stop = now + 0.08)
        100.times { total(1) }
        total(1 << 61) && Thread.pass while now < stop - 0.05
        total(1) while now < stop
      end
    end
    $stdout.sync = true
    puts "ready"
    while $stdin.gets
      Array.new(2) { Thread.new { Thread.current.name = "spinner"; Cart.new.spin } }.each(&:join)
      Cart.class_eval { def add(*) end }
      puts "done"
    end
  RUBY
  # Runs its arguments under a seccomp filter that kills whoever calls bpf.
  FILTER = <<~RUBY
    rules = [0x20, 0, 0, 0, 0x15, 0, 1, 321, 6, 0, 0, 0x80000000, 6, 0, 0, 0x7fff0000].pack("SCCL" * 4)
    program = [4, rules].pack("Sx6P")
    syscall(157, 22, 2, [program].pack("P").unpack1("Q"))
    exec(*ARGV)
  RUBY

  def setup
    super
    File.chmod(0o777, dir)
    FileUtils.cp(RBLOUPE, dir)
  end

  needs_conda
  def test_each_rubys_verdicts_are_what_a_recording_gives
    kinds = [%w[2.7.2], %w[3.4.8], %w[3.4.8 --yjit], %w[3.4.8-stripped --yjit]]
    rubies = kinds.map { |name, *flags| start_workload(Rubies.path(name), flags) }
    pids = rubies.map(&:pid).join(",")
    groups = checkup("-p", pids, status: 0)["rubies"]
    result = recording(EVERYTHING, "-p", pids) { work(*rubies) }
    said = rubies.map { |ruby| working(groups.find { _1["pids"] == [ruby.pid] }) }

    assert_equal rubies.map { recorded(result, _1.pid) }, said
    assert_equal [3, 4, 8, 8], said.map(&:size)
  end

  Rubies::BUILT.each do |name|
    define_method("test_there_is_no_complaint_and_a_recording_has_every_feature_on_#{name}") do
      ruby = start_workload(Rubies.path(name), "--yjit")
      group, = checkup("-p", ruby.pid, status: 0)["rubies"]
      result = recording(EVERYTHING, "-p", ruby.pid) { work(ruby) }

      assert_empty group["features"].except("container_name", *working(group))
      assert_equal recorded(result, ruby.pid), working(group)
    end
  end

  def test_workers_share_a_block_and_a_refused_ruby_spares_them
    workers = Array.new(4) { start_worker(any_ruby, "--disable-gems", "--yjit").pid }.sort
    unknown = start_unknown.pid
    text, errors, status = rbloupe("doctor", "-p", [*workers, unknown].join(","))

    assert_equal ["", 0], [errors, status.exitstatus], text
    assert_match(/^Ruby \S+ with YJIT: pids #{workers.first(3).join(", ")} and 1 more$/, text)
    assert_match(/^A refused Ruby: pid #{unknown}\n.*\\x1B.*\n  FAIL  stacks +Ruby 9\.4\./, text)
    assert_match(/^Recording works for 4 of 5 Ruby processes\.\n\z/, text)
    assert_operator text.lines.map(&:chomp).map(&:size).max, :<=, 100
  end

  def test_an_unknown_version_is_refused_in_records_words
    pid = start_unknown.pid
    group, = checkup("-p", pid, status: 1)["rubies"]

    assert group["refused"]
    assert_includes record_once(pid, status: 1), group.dig("features", "stacks", "finding")
  end

  def test_without_root_it_names_what_is_missing_and_still_judges_own_rubies
    pid = start_workload(NOBODY, Rubies.path("debian12")).pid
    found = checkup(through: NOBODY, status: 1)
    features = found["rubies"].find { _1["pids"].include?(pid) }["features"]

    assert_equal %w[capabilities sampling], obstacles(found)
    assert_equal "missing CAP_BPF and CAP_PERFMON", found.dig("host", "capabilities", "finding")
    assert_equal "limited", found.dig("host", "processes", "status")
    assert_equal(%w[unknown unavailable],
                 features.values_at("stacks", "class_names").map { _1["status"] })
  end

  %w[bpf perfmon].each do |name|
    define_method("test_cap_#{name}_is_needed") do
      found = assert_both_fail(without(name, "sys_admin"), %w[capabilities sampling])

      assert_equal "missing CAP_#{name.upcase}", found.dig("host", "capabilities", "finding")
    end
  end

  def test_without_cap_sys_admin_nothing_is_lost
    through = without("sys_admin")
    host = checkup("-p", worker, through: through, status: 0)["host"]
    record_once(worker, through: through, status: 0)

    assert_equal(%w[ok ok], host.values_at("capabilities", "bpf_timing").map { _1["status"] })
    refute_nil Recording.new("#{dir}/once.rbl").json["tracer"].fetch("bpf_cpu_s")
  end

  def test_without_cap_sys_ptrace_another_users_ruby_cannot_be_read
    @worker = start_workload(NOBODY, Rubies.path("debian12")).pid
    found = assert_both_fail(without("sys_ptrace"), [])

    assert_equal "Grant CAP_SYS_PTRACE.", found.dig("host", "capabilities", "cure")
    assert_match(/pid #{worker} cannot be read/, found["summary"])
  end

  def test_without_btf
    hide = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'

    assert_both_fail(["unshare", "--mount", "sh", "-c", hide, "sh"], %w[btf sampling])
  end

  def test_a_seccomp_filter_that_kills_is_survived_and_named
    found = checkup("-p", worker, through: [any_ruby, "--disable-gems", "-e", FILTER], status: 1)

    assert_equal %w[seccomp sampling], obstacles(found)
    assert_equal "a filter blocks bpf", found.dig("host", "seccomp", "finding")
  end

  def test_a_filter_that_hides_the_names_of_containers_is_named
    filter = FILTER.sub("321", "437").sub("0x80000000", "0x50026")
    found = checkup("-p", worker, through: [any_ruby, "--disable-gems", "-e", filter], status: 0)

    assert_match(/blocks openat2/, found.dig("host", "seccomp", "finding"))
  end

  def test_hidepid_and_a_pid_namespace_are_named
    hiding = ["unshare", "--pid", "--fork", "--mount", "sh", "-c",
              'mount -t proc -o hidepid=2 proc /proc && "$@"; exit $?', "sh", *NOBODY]
    host = checkup(through: hiding, status: 1)["host"]

    assert_match(/hidepid=invisible/, host.dig("processes", "finding"))
    assert_equal "limited", host.dig("pid_namespace", "status")
  end

  def test_a_container_is_named
    Containers.runc("-e", "puts 1; $stdout.flush; sleep") do |container|
      Rigs.wait_for("its Ruby to start") { container.output.start_with?("1") }
      group, = checkup("--container", container.name, status: 0)["rubies"]

      assert_equal [[container.pid], "none"], group.values_at("pids", "jit")
      assert_includes working(group), "container_name"
    end
  end

  private

  def start_workload(*ruby) = start(ruby, "--disable-gems", script(WORKLOAD)).tap(&:hear)

  def worker = @worker ||= start_worker(any_ruby, "--disable-gems").pid

  def without(*names) = ["setpriv", "--bounding-set", names.map { "-#{_1}" }.join(",")]

  def run_copy(through, words, status)
    text, errors, result = Open3.capture3(*through, "./rbloupe", *words.map(&:to_s), chdir: dir)
    assert_equal status, result.exitstatus, text + errors
    [text, errors]
  end

  def checkup(*words, status:, through: [])
    JSON.parse(run_copy(through, ["doctor", "--json", *words], status).first).tap do |found|
      assert_equal status.zero?, found["can_record"]
    end
  end

  def record_once(pid, status:, through: [])
    words = %W[record -p #{pid} -d 0.05 --raw-file once.rbl -o once.svg]
    run_copy(through, words, status).last
  end

  def assert_both_fail(through, causes)
    errors = record_once(worker, through: through, status: 1)
    assert_includes errors, "`rbloupe doctor`" if causes.any?
    checkup("-p", worker, through: through, status: 1).tap { assert_equal causes, obstacles(_1) }
  end

  def obstacles(found) = found["host"].select { |_, verdict| verdict["status"] == "failed" }.keys

  def working(group) = group["features"].select { |_, verdict| verdict["status"] == "ok" }.keys

  def recorded(result, pid)
    process = result.process(pid)
    frames = result.stacks("--source", "wall", "--group-by", "thread").keys
                   .select { _1.first.match?(/\b#{pid}\b/) }.flatten
    { "stacks" => frames.any?(/spin - /), "class_names" => frames.any?(/Cart#spin/),
      "thread_names" => frames.any?(/thread spinner/),
      "gvl_waits" => frames.any?(/waiting for gvl/),
      "jit_counters" => process["stats"], "side_exits" => process.dig("exits", "sites", 0),
      "invalidations" => process.dig("invalidations", "causes", 0),
      "compiles" => process.dig("compiles", "records", 0),
      "container_name" => process.dig("container", "name") }.select { |_, seen| seen }.keys
  end

  # A Ruby that loads a copy of its library, with another version in it and an escape in its name.
  def start_unknown
    copy = File.join(dir, "lib\e[2Jruby.so")
    FileUtils.cp(File.join(Rubies.prefix(Rubies.usual), "lib/libruby.so"), copy)
    address = IO.popen(["nm", "-D", copy], &:read)[/^(\h+) R ruby_version$/, 1].hex
    File.binwrite(copy, "9", address)
    start_worker("env", "LD_PRELOAD=#{copy}", any_ruby, "--disable-gems")
  end
end
