# frozen_string_literal: true

require_relative "../support/tracing"

# Samples and CPU time, against each process's own CPU clock.
class SamplingTest < TracingTest
  CLOCK = "def cpu = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)\n" \
          "def burn(seconds, stop = cpu + seconds) = (nil while cpu < stop)\n"

  def record_code(code, *options, flags: [])
    record(options, "--", any_ruby, "--disable-gems", flags, "-e", CLOCK + code)
  end

  [19, 99, 100].each do |rate|
    slow_test
    define_method("test_no_rhythm_keeps_step_with_samples_at_#{rate}_hz") do
      result = record("--rate", rate, "--", any_ruby, Rigs.workload("rhythms.rb"), 7)
      workers = result.stdout.lines.map(&:split)

      assert_equal 10, workers.size
      workers.each do |pid, habit, seconds|
        samples = result.process(Integer(pid))["samples"]
        due = Float(seconds) * rate

        assert_in_delta due, samples, (5 * Math.sqrt(due)) + 3, habit
        assert_in_delta Float(seconds), result.process(Integer(pid))["cpu_s"], 0.01, habit
      end
    end
  end

  def test_a_busy_process_gets_the_rate_and_no_time_for_switches
    result = record_code("burn(3)", "--rate", 50)

    assert_in_delta result.process["cpu_s"] * 50, result.process["samples"], 25
    assert_equal 0, result.samples_in(/context switch/)
  end

  def test_cpu_time_is_that_of_the_recording_and_of_all_threads_to_the_end
    code = <<~RUBY
      #{CLOCK}done = Queue.new
      8.times { Thread.new { burn(0.1); done << 1; sleep } && done.pop }
      puts cpu; $stdout.flush; $stdin.gets; burn(0.3); puts cpu; $stdout.flush; exit!
    RUBY
    Open3.popen2(any_ruby, "-e", code) do |input, output, target|
      before = Float(output.gets)
      result = recording("-p", target.pid) { input.puts.then { target.join } }

      assert_in_delta Float(output.gets) - before, result.process["cpu_s"], 0.02
    end
  end

  def test_a_script_that_ends_before_its_first_sample_has_its_cpu_time
    ruby = Rubies.path("debian12")
    script = [ruby, "--disable-gems", "-e", "#{CLOCK}burn(0.15); puts $$, cpu"]
    result = record("--rate", 1, "--", ruby, "-e", "3.times { system(*ARGV) }", "--", script)
    pids, times = result.stdout.split.each_slice(2).to_a.transpose

    assert_in_delta times.sum(&:to_f), pids.sum { result.with_pid(_1.to_i).last["cpu_s"] }, 0.02
  end

  def test_a_sample_of_a_process_that_is_ending_does_not_bring_it_back
    code = "puts; $stdout.flush; $stdin.gets; 300.times { Process.wait(fork { exit! }) }"
    parent = start(any_ruby, "--disable-gems", "-e", code).tap(&:hear)
    result = recording("--rate", 10_000, "--exits", "off") { parent.finish }
    pids = result.processes.reject { _1["ruby"] == RUBY_VERSION }.map { _1["pid"] }

    assert_operator pids.size, :>, 300
    assert_empty(pids.tally.select { |_, count| count > 1 })
  end

  slow_test
  def test_the_probes_time_is_not_shown_as_the_programs
    code = "def less(n) = n - 1; 100.times { less(1) }; 100_000.times { less(-(1 << 62)) }"
    plain, probed = %w[off exact].map do |mode|
      record_code(code, "--rate", 2000, "--exits", mode, flags: "--yjit").process
    end
    added = (probed["cpu_s"] - plain["cpu_s"]) * 2000

    assert_equal 0, plain["tracer_samples"]
    assert_operator probed["tracer_samples"], :>, 0.7 * added
    assert_in_epsilon probed["cpu_s"] * 2000, probed["samples"] + probed["tracer_samples"], 0.15
  end

  def test_a_deep_stack_keeps_its_share_at_the_highest_rates
    code = "def deep(n) = n.zero? ? burn(0.05) : deep(n - 1); 15.times { deep(2000); burn(0.05) }"
    result = record_code(code, "--rate", 10_000)

    assert_in_delta 0.5, result.samples_in(/#deep/).fdiv(result.process["samples"]), 0.05
  end
end
