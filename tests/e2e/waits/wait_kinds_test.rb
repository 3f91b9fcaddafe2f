# frozen_string_literal: true

require_relative "../support/snapshots"

# What threads and fibers wait for, against the program's own clocks.
class WaitKindsTest < TracingTest
  include Snapshots

  RUBIES = ["3.1.2", *Rubies::YJIT, "debian12", Rubies::DEBIAN_3_4].freeze
  FIBERS = { "napping" => "sleep_s", "queueing" => "lock_s", "reading" => "io_s" }.freeze

  RUBIES.each do |name|
    define_method("test_each_kind_of_wait_matches_the_programs_clock_on_#{name}") do
      result = record("--wall", "--", Rubies.path(name), "--disable-gems",
                      Rigs.workload("wait_kinds.rb"))
      clocks = result.stdout.lines.map(&:split).group_by(&:first)

      assert_equal %w[io sleep lock idle gvl cpu_queue], clocks.keys
      clocks.each do |kind, lines|
        waits = waits_in(result, "--thread", kind)
        least, most = [1, -1].map { |column| lines.sum { Float(_1[column]) } }
        slack = (0.05 * least) + stolen(kind, waits)

        assert_includes (least - slack)..(most + slack), waits["#{kind}_s"], kind
      end
    end

    define_method("test_a_thousand_parked_fibers_are_listed_and_their_waits_count_on_#{name}") do
      process = start_ready(Rubies.path(name), "--disable-gems", "-W0",
                            Rigs.workload("parked_fibers.rb"), 1002)
      fibers = threads_of(process.pid)["main"]["fibers"]
      result = record("--wall", "-d", 1, "-p", process.pid)
      waits = waits_in(result, "--focus", "*#{FIBERS.keys.join(",*")},*counting")

      assert_equal([334, 334, 334, 1], [*FIBERS.keys, "counting"].map { count_in(fibers, _1) })
      assert_includes result.stderr, "has fibers under a scheduler, whose waits are estimated"
      assert_in_delta 1002, waits.values.sum / result.json["duration_s"], 50
      FIBERS.each do |method, key|
        assert_equal [key], waits_in(result, "--focus", "*#{method}").reject { |_, s| s.zero? }.keys
      end
    end
  end

  def test_idle_time_is_left_out_unless_it_is_asked_for
    process = start_ready(any_ruby, "--disable-gems", script(<<~RUBY))
      def await_work(jobs) = jobs.pop
      Thread.pass until Thread.new { await_work(Queue.new) }.tap { sleep 0.1 }.stop?
      $stdout.syswrite("ready\\n")
      sleep
    RUBY
    result = record("--wall", "-d", 1, "-p", process.pid)
    waits = result.process["waits"]

    assert_equal 0, result.samples_in(/await_work/)
    assert_in_delta 99 * waits["idle_s"],
                    result.samples_in(/await_work/, "--source", "wall-and-idle"), 1
    assert_in_delta waits["idle_s"] + waits["sleep_s"], result.process["waiting_s"], 0.01
    assert_equal [["[sleep]"]], result.stacks("--group-by", "wait").keys.map { _1.first(1) }
    refute_match(/await_work/, result.report("--format", "summary"))
  end

  def test_the_holder_of_the_gvl_is_named
    result = record("--wall", "--", any_ruby, "--disable-gems", script(<<~RUBY))
      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      def hog(stop) = (100_000.times.sum while now < stop)
      2.times { Thread.new { loop { sleep 0.001 } } }
      hog(now + 2)
    RUBY
    waits, holders = result.process.values_at("waits", "gvl_holders")
    held = holders.sum { _1["waited_s"] }

    assert_equal ["Object#hog", 2], holders.first.values_at("method", "line")
    assert_in_delta 1, held / (waits["gvl_s"] - (2 * waits["cpu_queue_s"])), 0.25
  end

  def test_a_recording_without_waits_says_when_the_threads_mostly_waited
    asleep, waiting = ["--", "--wall"].map do |option|
      record(*[option, "--"].uniq, any_ruby, "--disable-gems", "-e", "sleep 1.2")
        .report("--format", "summary")
    end

    assert_match(/threads mostly waited.*Record with `--wall`/m, asleep)
    refute_match(/Record with `--wall`/, waiting)
  end

  def test_top_shows_waits
    process = start_ready(any_ruby, "--disable-gems", "-e", "$stdout.syswrite(%(ready\n)); sleep")
    frame, = rbloupe("top", "--wall", "-n", 2, "-p", process.pid)
    headings, row = frame.lines.last(2).map(&:split)

    assert_includes 95..105, Integer(row[headings.index("BLOCKED")].chomp("%"))
  end

  private

  def count_in(fibers, method)
    fibers.count { |fiber| fiber["frames"].any? { _1["method"].end_with?(method) } }
  end

  def waits_in(result, *filter)
    JSON.parse(result.report("--format", "json", *filter))["processes"]
        .find { _1["ended"].nil? || !_1["ended"]["executed"] }.fetch("waits")
  end

  # A thread's own clock cannot tell a wait from the time that it then has no CPU.
  def stolen(kind, waits) = kind == "cpu_queue" ? 0 : waits["cpu_queue_s"]
end
