# frozen_string_literal: true

require_relative "../support/loaded_programs"
require_relative "../support/snapshots"

class WallTest < TracingTest
  include LoadedPrograms
  include Snapshots

  RATE = 499
  EVERY_GVL = [*Rubies::SERIES, "musl"].freeze
  PRELUDE = <<~RUBY
    $stdout.sync = true
    def now; Process.clock_gettime(Process::CLOCK_MONOTONIC); end
    def timed; start = now; yield; now - start; end
    def named(name, &block); Thread.new(&block).tap { |thread| thread.name = name }; end
    def burn(seconds)
      stop = now + seconds
      10_000.times {} while now < stop
    end
  RUBY

  %w[2.5.7 3.1.2 3.4.8 debian12].each do |name|
    define_method("test_half_cpu_and_half_sleep_match_the_programs_own_clock_on_#{name}") do
      recording = record_wall(name, <<~RUBY)
        def work; burn(0.05); end
        def rest; sleep(0.05); end
        puts Array.new(15) { [timed { work }, timed { rest }] }.transpose.map(&:sum)
      RUBY
      worked, rested = recording.stdout.split.map(&:to_f)

      assert_seconds worked, seconds(recording, /work -/), 0.1
      assert_seconds rested, seconds(recording, /rest -/), 0.02
      assert_operator seconds(recording, /rest -/, /off-cpu/), :>, 0.95 * rested
    end
  end

  EVERY_GVL.each do |name|
    define_method("test_only_threads_that_want_the_gvl_wait_for_it_on_#{name}") do
      process = start_ready(command(name, <<~RUBY))
        pipe = IO.pipe
        named("sleeper") { sleep }
        named("napper") { sleep 1000 }
        named("reader") { pipe.first.read }
        named("taker") { Queue.new.pop }
        puts "ready"
        $stdin.gets
        puts timed { %w[a b].map { |name| named(name) { burn(0.8) } }.each(&:join) }
        $stdin.gets
      RUBY
      threads_when(process.pid) { |all| all.values.all? { |one| one["state"] == "blocked" } }
      recording = wall_recording(process) { process.tap(&:say).hear }

      assert_operator seconds(recording, /thread [ab] /, /waiting for gvl/), :>, 0.5
      %w[sleeper napper reader taker].each do |thread|
        assert_equal 0, seconds(recording, /thread #{thread} /, /waiting for gvl/), thread
        assert_seconds recording.json["duration_s"], seconds(recording, /thread #{thread} /), 0.03
      end
    end
  end

  EVERY_GVL.each do |name| # rubocop:disable Style/CombinableLoops
    define_method("test_a_woken_thread_waits_for_the_gvl_until_it_runs_on_#{name}") do
      recording = record_wall(name, <<~RUBY)
        queue = Queue.new
        waited = 0
        taker = named("taker") { 6.times { pushed = queue.pop; waited += now - pushed } }
        Thread.current.priority = 3 # or Ruby 2.5 hands the GVL over at once
        6.times { sleep 0.05; queue << now; burn(0.08) }
        taker.join
        puts waited
      RUBY

      assert_seconds recording.stdout.to_f,
                     seconds(recording, /thread taker /, /pop/, /waiting for (gvl|cpu)/), 0.2
    end

    define_method("test_a_thread_that_has_ended_stops_counting_on_#{name}") do
      recording = record_wall(name, "puts Thread.new { timed { sleep 0.2 } }.value; sleep 0.6")
      others = seconds(recording, //) - seconds(recording, /tid #{recording.process["pid"]},/)

      assert_seconds recording.stdout.to_f, others, 0.25
    end
  end

  def test_a_wait_counts_from_the_start_of_the_recording_until_its_process_ends
    blocked = start_ready(command(Rubies.usual, "sleep 0.5; puts 'ready'; $stdin.read"))
    other = start_ready(command(Rubies.usual, "puts 'ready'; $stdin.gets; sleep 0.7; puts; sleep"))
    recording = recording("--wall", "-r", RATE, "-p", blocked.pid, "-p", other.pid) do
      other.tap(&:say).hear
      Process.kill("KILL", blocked.pid)
      sleep 0.7
    end
    waited = recording.process(blocked.pid)["waiting_s"]

    assert_includes 0.7..(recording.json["duration_s"] - 0.6), waited
  end

  def test_threads_that_wake_while_they_are_entered_count_each_moment_once
    process = start_ready(command(Rubies.usual, <<~RUBY))
      40.times { |index| named("ticker") { loop { sleep 0.005 + (index * 0.001) } } }
      puts "ready"
      sleep
    RUBY
    # Within the usual budget so many waits are sampled, and their sum is a few percent off.
    recording = record("--wall", "--budget", 100, "-r", RATE, "-d", 1, "-p", process.pid)

    assert_seconds 40 * recording.json["duration_s"], seconds(recording, /thread ticker /), 0.02
  end

  # Putting a wait's entry back leaves it as a switch does that the kernel has not reported.
  def test_a_wait_whose_end_was_not_reported_ends_when_its_thread_ran
    process = start_ready(command(Rubies.usual, <<~RUBY))
      def rest = $stdin.gets
      puts "ready"
      $stdin.gets
      puts "resting"
      puts timed { rest }
      burn(2.5)
    RUBY
    rested = nil
    recording = wall_recording(process) do |tracer|
      process.tap(&:say).hear
      sleep 0.3
      entry = waiting_map(tracer, "lookup", process.pid)["value"]
      rested = Float(process.tap(&:say).hear)
      waiting_map(tracer, "update", process.pid, "value", *entry)
      process.finish
    end

    assert_includes (rested + 0.1)..((2 * rested) + 0.5), seconds(recording, /rest -/)
  end

  # Each kind of wait is a Queue#pop, at one depth of the native stack.
  slow_test
  def test_waits_that_are_too_many_to_walk_are_sampled_without_bias
    recording = record("--wall", "--budget", 5, "-r", RATE, "--", command(Rubies.usual, <<~RUBY))
      ORDERS, RECEIPTS = Array.new(2) { Queue.new }
      named("clerk") { loop { pause = ORDERS.pop; sleep pause if pause; RECEIPTS << 1 } }
      def order(pause) = (ORDERS << pause; RECEIPTS.pop)
      def brief = 200.times { order(nil) }
      def middling = 1.times { order(0.03) }
      def long = 1.times { order(0.6) }
      times = Array.new(250) { |at| [timed { brief }, timed { middling }, at % 50 == 49 ? timed { long } : 0] }
      puts times.transpose.map(&:sum)
    RUBY
    brief, middling, long = recording.stdout.split.map(&:to_f)

    assert_includes recording.stderr, "waits too often to read its stack"
    assert_seconds brief, seconds(recording, /brief -/), 0.3
    assert_seconds middling, seconds(recording, /middling -/), 0.3
    assert_seconds long, seconds(recording, /long -/), 0.5
  end

  def test_where_a_cpu_switches_too_often_the_hook_rests_and_waits_keep_their_size
    calm = start_ready(command(Rubies.usual, <<~RUBY))
      def short = sleep(0.007)
      def long = sleep(0.021)
      named("sleeper") { sleep }
      named("napper") { loop { short && long } }
      puts "ready"
      sleep
    RUBY
    start_storm
    links = []
    recording = recording("--wall", "--budget", 0.5, "-r", RATE, "-p", calm.pid) do |tracer|
      200.times { links << count_links(tracer).tap { sleep 0.02 } }
    end
    duration = recording.json["duration_s"]

    assert_includes recording.stderr, "estimated from a sample of the time"
    assert_operator links.count(links.max), :<, links.size / 2
    assert_seconds duration, seconds(recording, /thread sleeper /), 0.2
    assert_seconds duration, seconds(recording, /thread napper /), 0.2
    assert_operator seconds(recording, /long -/), :>, seconds(recording, /short -/)
  end

  slow_test
  def test_threads_that_are_queued_for_a_cpu_as_the_hook_comes_back_keep_their_waits
    spin = ["taskset", "-c", 1, command(Rubies.usual, "puts 'ready'; loop { burn(1) }")]
    spinners = Array.new(6) { start_ready(spin) }
    start_storm
    recording = record("--wall", "-r", RATE, "-d", 3, "-p", spinners.map(&:pid).join(","))
    queued = (6 * recording.json["duration_s"]) - recording.processes.sum { _1["cpu_s"] }

    assert_includes recording.stderr, "estimated from a sample of the time"
    assert_seconds queued, seconds(recording, /waiting for cpu/), 0.2
  end

  [*Rubies::YJIT, Rubies::DEBIAN_3_4].each do |name|
    define_method("test_waits_of_m_n_threads_are_estimated_on_#{name}") do
      process = start_threads("env", "RUBY_MN_THREADS=1", Rubies.path(name))
      recording = record("--wall", "-r", RATE, "-d", 0.5, "-p", process.pid)

      assert_match(/pid #{process.pid} has M:N threads, whose waits are estimated/,
                   recording.stderr)
      %w[main taker deep reader locker napper].each do |thread|
        assert_seconds recording.json["duration_s"], seconds(recording, /thread #{thread} /), 0.05
      end
    end
  end

  def test_an_m_n_thread_that_runs_is_not_also_counted_as_waiting
    words = command(Rubies.usual, <<~RUBY)
      puts timed { %w[a b].map { |name| named(name) { burn(2) } }.each(&:join) }
    RUBY
    recording = record("--wall", "-r", RATE, "--", "env", "RUBY_MN_THREADS=1", words)

    assert_seconds 2 * recording.stdout.to_f, seconds(recording, /thread [ab] /), 0.15
    assert_seconds recording.stdout.to_f, seconds(recording, /waiting for gvl/), 0.25
  end

  private

  def command(name, text)
    [Rubies.path(name), "--disable-gems", script(PRELUDE + text, "#{text.hash.abs}.rb")]
  end

  def record_wall(name, text) = record("--wall", "-r", RATE, "--", command(name, text))

  def wall_recording(process, &block) = recording("--wall", "-r", RATE, "-p", process.pid, &block)

  def waiting_map(tracer, action, tid, *words)
    ids = Dir["/proc/#{tracer}/fdinfo/*"].filter_map do |file|
      File.read(file)[/^map_id:\s*(\d+)/, 1]
    rescue Errno::ENOENT
      nil
    end
    id = ids.find { JSON.parse(bpftool("-j", "map", "show", "id", _1))["name"] == "waiting" }
    key = [tid].pack("L").bytes.map(&:to_s)
    JSON.parse(bpftool("-j", "map", action, "id", id, "key", *key, *words))
  end

  # On one CPU, these threads switch as often as any can.
  def start_storm
    start_ready(["taskset", "-c", 0, command(Rubies.usual, <<~RUBY)])
      ask, answer = Array.new(2) { Queue.new }
      Thread.new { loop { answer << ask.pop } }
      puts "ready"
      loop { (ask << 1) && answer.pop }
    RUBY
  end

  def count_links(tracer)
    Dir["/proc/#{tracer}/fd/*"].count do |fd|
      File.readlink(fd).include?("bpf_link")
    rescue Errno::ENOENT
      false
    end
  end

  # The time in the stacks that have a frame for each pattern.
  def seconds(recording, *patterns)
    @stacks ||= recording.stacks("--group-by", "thread", "--source", "wall-and-idle")
    @stacks.sum { |frames, count| patterns.all? { |it| frames.any?(it) } ? count : 0 }.fdiv(RATE)
  end

  def assert_seconds(expected, actual, share)
    assert_in_delta expected, actual, (expected * share) + 0.005
  end
end
