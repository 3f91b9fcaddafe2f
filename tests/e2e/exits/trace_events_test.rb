# frozen_string_literal: true

require_relative "../support/exit_breakpoints"
require_relative "../support/tracing"

# The default's exit probes on a kernel like Ubuntu's 6.8: it has uprobe_multi links, but their pid
# covers one thread only. A preloaded library makes this kernel answer as that one does.
class TraceEventsTest < TracingTest
  include ExitBreakpoints

  def tracer_prefix
    @tracer_prefix ||= ["env", "LD_PRELOAD=#{dir}/old.so"].tap do
      system("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", "#{dir}/old.so",
             Rigs.workload("unmended_filter.c"), exception: true)
    end
  end

  slow_test
  def test_exits_are_counted_in_every_thread_and_across_many_windows
    target = start(ProbedCode.private_ruby(dir), "-e", "Thread.new { load ARGV.shift }.join",
                   Rigs.workload("worst_case.rb"), 1, 0.0005).tap(&:hear)
    truth = nil
    exits = recording("-p", target.pid, "--budget", 2, through: tracer_prefix) do
      truth = target.say(8) || Integer(target.hear)
    end.process["exits"]

    assert_operator exits.dig("probes", "windows"), :>, 3
    assert_in_epsilon truth, exits["total"], 0.3
  end

  slow_test
  def test_a_run_leaves_the_events_of_another_that_is_alive
    first, second = start_twins
    truth = nil
    result = recording("-p", first.pid, "--budget", 50, through: tracer_prefix) do
      recording("-p", second.pid, through: tracer_prefix) { refute_empty trace_events }
      truth = first.say(0.2) || Integer(first.hear)
    end

    assert_equal truth, planted_exits(result)
  end
end
