# frozen_string_literal: true

require_relative "../support/snapshots"

class SnapshotTest < TracingTest
  include Snapshots

  RUBY = Rubies.usual

  (Rubies::SERIES + %w[4.0.2 3.4.8-stripped debian12 static musl]).each do |name|
    define_method("test_blocked_threads_equal_backtrace_locations_on_#{name}") do
      pid = start_threads(*Rubies.command(name)).pid
      threads, tids = assert_true_threads(pid)
      taken = threads.values.map { |thread| thread["tid"] }

      assert_equal pid, threads["main"]["tid"]
      assert_equal taken, taken & Dir.children("/proc/#{pid}/task").map(&:to_i)
      tids.compact.each { |thread, tid| assert_equal tid, threads[thread]["tid"] }
    end
  end

  [*Rubies::SERIES, Rubies::DEBIAN_3_4].each do |name|
    define_method("test_of_two_busy_threads_one_runs_and_one_waits_for_the_gvl_on_#{name}") do
      pid = start_script(name, <<~RUBY).pid
        %w[a b].each { |name| Thread.new { loop {} }.name = name }
      RUBY
      threads_when(pid) do |all|
        all.transform_values { |thread| thread["state"] }.values_at("main", "a", "b").sort ==
          %w[blocked gvl running]
      end
    end
  end

  [*Rubies::YJIT, Rubies::DEBIAN_3_4].each do |name|
    define_method("test_m_n_threads_have_their_stacks_on_#{name}") do
      threads, = assert_true_threads(start_threads("env", "RUBY_MN_THREADS=1",
                                                   Rubies.path(name)).pid)

      assert_nil threads["taker"]["tid"]
    end

    define_method("test_threads_of_other_ractors_are_listed_on_#{name}") do
      pid = start_script(name, <<~RUBY).pid
        Warning[:experimental] = false
        Ractor.new(name: "billing") { Thread.current.name = "clerk"; sleep }
      RUBY
      threads = threads_when(pid) { |all| all.dig("clerk", "state") == "blocked" }

      assert_equal([nil, "billing"], threads.values_at("main", "clerk").map { |it| it["ractor"] })
      assert_equal "Kernel#sleep", threads["clerk"]["frames"].first["method"]
    end
  end

  def test_tids_are_those_of_the_callers_pid_namespace
    outer = start_threads("unshare", "--pid", "--kill-child", Rubies.path(RUBY)).pid
    threads, inner_tids = assert_true_threads(outer)

    inner_tids.each do |name, tid|
      status = File.read("/proc/#{threads[name]["tid"]}/status")
      assert_match(/^NSpid:.*\t#{tid}$/, status)
    end
  end

  ALTERNATING = <<~RUBY
    def x; 1; end
    def y; 2; end
    def a; x; end
    def b; y; end
    def work
      while true
        a
        b
      end
    end
    Thread.new { work }.name = "busy"
  RUBY
  POSSIBLE = [[], [[7, "a"]], [[7, "a"], [3, "x"]], [[8, "b"]], [[8, "b"], [4, "y"]]].freeze

  %w[2.6.6 3.4.8 debian12].each do |name|
    define_method("test_a_moving_stack_is_one_that_existed_on_#{name}") do
      pid = start_script(name, ALTERNATING).pid
      threads_when(pid) { |all| all["busy"]["frames"].any? { _1["method"].end_with?("work") } }
      taken = Array.new(Integer(ENV.fetch("SNAPSHOTS", 40))) { threads_of(pid)["busy"] }

      taken.each { |thread| assert_includes POSSIBLE, calls_from_work(thread) }
      assert_includes taken.map { |thread| thread["state"] }, "running"
    end
  end

  def test_a_thread_that_is_busy_in_one_c_method_shows_it
    pid = start_script(RUBY,
                       "Thread.new { /^(a+)+\\1b$/.match?('a' * 80 + '!b') }.name = 'busy'").pid
    threads = threads_when(pid) do |all|
      all["main"]["state"] == "blocked" && all.dig("busy", "frames")&.size == 2
    end

    assert_equal "Regexp#match?", threads["busy"]["frames"].first["method"]
    assert_equal ["running", false], threads["busy"].values_at("state", "partial")
  end

  def test_a_stopped_process_says_so
    pid = start_script(RUBY, "").pid
    Process.kill("STOP", pid)

    threads_when(pid) { |all| all["main"]["state"] == "stopped" }
  end

  def test_text_has_the_innermost_frame_first_and_names_stay_text
    pid = start_script(RUBY, 'Thread.new { sleep }.name = "a\e[2J\nb"').pid
    threads_when(pid) { |all| all.values.all? { |thread| thread["state"] == "blocked" } }
    lines = rbloupe("snapshot", "-p", pid).first.lines(chomp: true)

    assert_match(/\(pid #{pid}\), Ruby #{Regexp.escape(Rubies.version(RUBY))}\z/, lines.first)
    assert_match(/\A  thread a\\x1B\[2J\\nb \(tid \d+, pid #{pid}\): blocked\z/, lines[-3])
    assert_equal ["    Kernel#sleep [c function] - (unknown)",
                  "    block in <main> - #{dir}/script.rb:1"], lines.last(2)
  end

  private

  def calls_from_work(thread)
    calls = thread["frames"].reverse.drop(1).each_cons(2)
    calls.map { |from, to| [from["line"], to["method"][/\w+\z/]] }
  end

  def start_script(name, text)
    path = script("#{text}\nputs 'ready'; $stdout.flush; $stdin.read\n")
    start_ready(Rubies.path(name), "--disable-gems", path)
  end
end
