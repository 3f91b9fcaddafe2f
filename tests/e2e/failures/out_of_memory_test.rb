# frozen_string_literal: true

require_relative "../support/faults"
require_relative "../support/serving"
require_relative "../support/tmux"

# Without memory rbloupe says so once, exits with 1, and leaves only what was recorded.
class OutOfMemoryTest < TracingTest
  include Faults

  MIB = 1 << 20
  CASE = File.join(Rigs::CHECKOUT, "tests/replay/rails/recording.rbl")
  NOT_LOADED = /error while loading shared libraries|cannot allocate/
  # Each line of input makes new methods run, whose names and stacks rbloupe has to keep.
  GROWING = <<~'RUBY'
    $stdout.sync = true
    puts "ready"
    while (line = $stdin.gets)
      Integer(line).times do
        name = "m#{rand(1 << 60)}#{"x" * 200}"
        eval "def #{name}(n) = n + n; 40.times { #{name}(1) }; #{name}((2**62) - 1)"
      end
      puts "done"
    end
  RUBY

  def teardown
    @terminal&.close
    super
  end

  def test_commands_that_read_recordings_fail_cleanly_at_any_allocation
    rbloupe("history", "add", CASE, "--name", "web", "--dir", "#{dir}/history")
    [*%w[a.html a.svg a.pb.gz a.json].map { ["report", CASE, "-o", _1] },
     ["diff", CASE, CASE, "-o", "a.json"], ["convert", CASE, "a.jsonl"], ["replay", CASE],
     ["history", "add", CASE, "--name", "web", "--dir", "#{dir}/history"],
     ["history", "dashboard", "--dir", "#{dir}/history"]].each do |words|
      failing_allocations(words, 12) { assert_empty Dir.children(out), words }
    end
  end

  def test_commands_that_look_at_processes_fail_cleanly_at_any_allocation
    pid = start_worker.pid
    %w[ps snapshot doctor].each { failing_allocations([_1, "-p", pid], 5) }
  end

  def test_a_report_fails_cleanly_under_any_limit
    %i[rlimit_as rlimit_data].each do |resource|
      failures = (1..40).count do |halves|
        limit = (halves * MIB / 2) + (resource == :rlimit_as ? 12 * MIB : 0)
        errors, status = attempt(["report", CASE, "-o", "a.html"], resource => limit)
        next if status.success? || errors.match?(NOT_LOADED)

        assert_said_once errors, status
        assert_match(/limit of #{limit / 1024} KiB.*\n.*`ulimit -[vd]`/, errors)
        assert_empty Dir.children(out)
      end
      assert_includes 1..39, failures
    end
  end

  slow_test
  def test_record_fails_cleanly_under_any_limit
    words = ["record", "--raw-file", "a.rbl", "-p", start_worker.pid, "-d", 0.1]
    { rlimit_as: (24..120).step(12), rlimit_data: (4..60).step(8) }.each do |resource, sizes|
      failures = sizes.count do |size|
        errors, status = attempt(words, resource => size * MIB)
        next if status.success?

        assert_said_once errors, status
        assert_kept_if_named errors
        true
      end
      assert_operator failures, :>, 0
    end
  end

  def test_a_failure_while_the_report_is_written_names_the_whole_recording
    words = ["record", "--raw-file", "a.rbl", "-o", "a.html", "-p", start_worker.pid, "-d", 0.1]
    count = allocations_of(words)
    kept = (0..2000).step(100).lazy.filter_map do |back|
      errors, status = attempt(words, env: failing(count - back))
      next if status.success?

      assert_said_once errors, status
      assert_kept_if_named errors
    end

    assert(kept.any? { _1.json["complete"] })
  end

  slow_test
  def test_a_failure_while_tracing_keeps_the_recording_and_the_command_runs_on
    path = "#{out}/a.rbl"
    tracer = start_record(path, "--exits", "exact", "--", own_ruby, script(GROWING))
    assert_match(/^Recording/, tracer.hear)
    assert_equal %w[ready done], [tracer.hear, ask(tracer, 10)]
    Rigs.wait_for("exits") { Recording.new(path).processes.dig(0, "exits", "sites")&.any? }
    starve(tracer.pid)
    said = grow_until_it_fails(tracer)

    assert_equal ["What was recorded is in #{path}"], said.grep(/recorded/)
    assert_cut_short_and_let_go Recording.new(path)
    assert_equal "done", ask(tracer, 10)
    assert_equal 1, tracer.finish.exitstatus
    assert_equal ["a.rbl"], Dir.children(out)
  end

  slow_test
  def test_top_gives_the_terminal_back
    target = start(own_ruby, script(GROWING)).tap(&:hear)
    @terminal = Tmux.new(dir)
    @terminal.type("stty -g > before; #{RBLOUPE} top --exits exact -p #{target.pid}; s=$?; " \
                   "stty -g > after; echo \"status $s\"")
    @terminal.wait_for(/^q quit/)
    starve(Integer(`ps -o pid= --ppid #{@terminal.variable("pane_pid")}`))
    Rigs.wait_for("top to end") { ask(target, 1000) && File.exist?("#{dir}/after") }

    @terminal.wait_for(/^rbloupe: out of memory.*^status 1$/m)
    assert_equal(%w[0 1], %w[alternate_on cursor_flag].map { @terminal.variable(_1) })
    assert_equal File.read("#{dir}/before"), File.read("#{dir}/after")
  end

  slow_test
  def test_top_gives_the_terminal_back_while_it_takes_the_screen
    @terminal = Tmux.new(dir)
    words = "#{RBLOUPE} top -n 1 -p #{start_worker.pid}"
    preload = "LD_PRELOAD=#{failing(0)["LD_PRELOAD"]}"
    script(<<~SHELL, "tries.sh")
      ALLOCATIONS_FILE=count #{preload} #{words}
      stty -g > before
      for back in $(seq 20 30 320); do
        FAILING_ALLOCATION=$(($(cat count) - back)) #{preload} #{words} 2>> errors
        echo $? >> statuses
        stty -g >> after
      done
      touch done
    SHELL
    @terminal.type("sh tries.sh")
    Rigs.wait_for("the tries") { File.exist?("#{dir}/done") }

    assert_equal ["1\n"], File.readlines("#{dir}/statuses").uniq - ["0\n"]
    assert_equal File.readlines("#{dir}/before"), File.readlines("#{dir}/after").uniq
    assert_equal "0", @terminal.variable("alternate_on")
  end

  slow_test
  def test_serve_says_it_once_whichever_of_its_processes_runs_out
    %i[pid server_pid].each do |which|
      target = start(own_ruby, script(GROWING)).tap(&:hear)
      folder = "#{dir}/#{which}"
      log = nil
      status = Serving.run("-p", target.pid, "--exits", "exact", "--dir", folder) do |serving|
        starve(serving.send(which))
        Rigs.wait_for("serve to end") { ask(target, 1000) && !serving.alive? }
        log = serving.log
      end

      assert_said_once log, status
      assert_equal target.pid, Recording.new(folder).process["pid"]
    end
  end

  private

  def out = @out ||= File.join(dir, "out").tap { Dir.mkdir(_1) }

  # Runs it in an empty folder, and gives stderr and the status.
  def attempt(words, env: {}, **options)
    FileUtils.rm_rf(Dir["#{out}/*"])
    Open3.capture3(env, RBLOUPE, *words.map(&:to_s), chdir: out, **options).drop(1)
  end

  def failing(number)
    @library ||= "#{dir}/failing_malloc.so".tap do |library|
      system("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library,
             Rigs.workload("failing_malloc.c"), exception: true)
    end
    { "LD_PRELOAD" => @library, "FAILING_ALLOCATION" => number.to_s,
      "ALLOCATIONS_FILE" => "#{dir}/count" }
  end

  def counted = Integer(File.read("#{dir}/count"))

  def allocations_of(words)
    errors, status = attempt(words, env: failing(0))
    assert_predicate status, :success?, errors
    counted
  end

  # A run's last tenth is left out. Their number varies with the host's other processes, so a try
  # that turns out to be in it is replaced.
  def failing_allocations(words, tries)
    count = allocations_of(words) * 9 / 10
    while tries.positive?
      number = rand(1..count)
      errors, status = attempt(words, env: failing(number))
      next count = counted * 9 / 10 if status.success? && number > counted * 9 / 10

      assert_said_once(errors, status, "#{words} at #{number}")
      yield if block_given?
      tries -= 1
    end
  end

  def assert_said_once(errors, status, context = nil)
    assert_equal 1, status.exitstatus, "#{context} #{status}: #{errors}"
    assert_match(/\A[^\n]*out of memory[^\n]*\z/,
                 errors.scan(/^rbloupe: (?!warning).*/).join("\n"), context)
    assert_empty Dir["#{dir}/**/.rbloupe-*"], context
  end

  def assert_kept_if_named(errors)
    named = errors.include?("What was recorded is in a.rbl")
    assert_equal named, File.exist?("#{out}/a.rbl"), errors
    Recording.new("#{out}/a.rbl").tap(&:json) if named
  end

  def assert_cut_short_and_let_go(kept)
    refute kept.json["complete"]
    assert_match(/out of memory/, rbloupe("convert", kept.path, "-").first.lines.last)
    Rigs.wait_for("the probes to leave") { ProbedCode.changed_pages(kept.process["pid"]).empty? }
  end

  # Lets it have no more than it has. Only its own user may ask that without CAP_SYS_RESOURCE.
  def starve(pid)
    status = File.read("/proc/#{pid}/status")
    uid, gid, kib = %w[Uid Gid VmData].map { Integer(status[/^#{_1}:\s+(\d+)/, 1]) }
    system("prlimit", "--pid", pid.to_s, "--data=#{kib * 1024}:", uid: uid, gid: gid,
                                                                  exception: true)
  end

  def grow_until_it_fails(tracer)
    said = []
    Rigs.wait_for("rbloupe to run out") do
      said << ask(tracer, 1000)
      said << tracer.hear until said.last == "done"
      said.any?(/^What was recorded/)
    end
    said
  end
end
