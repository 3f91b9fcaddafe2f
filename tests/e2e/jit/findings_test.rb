# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/tracing"

# Each of the shop's planted problems is the first finding, at its line, and its cure has none.
class FindingsTest < TracingTest
  # The JIT is only said to keep compiling in a process that has been seen for longer.
  Apps::PROBLEMS.except("new_template").each do |name, expected|
    define_method("test_#{name}_is_found") do
      first = findings(name).first

      assert_equal expected, first&.values_at("kind", "line"), first
      assert_equal Rigs.workload("shop/lib/problems.rb"), first["path"]
      assert_includes Range.new(*first["interval"]), first["cost_percent"]
    end
  end

  def test_a_healthy_program_has_none
    result = run_problem("overflow_fixed")

    assert_empty result.json.fetch("findings")
    assert_includes result.report("--format", "summary"),
                    "\nFindings\n  Nothing stands out among known problems. " \
                    "The rankings show what else is costly.\n"
  end

  private

  def findings(name) = run_problem(name).json.fetch("findings")

  def run_problem(name)
    record("--rate", "999", "--", Rubies.path(Rubies.usual), "--yjit", "--disable-gems",
           "-r", Rigs.workload("shop/lib/problems.rb"), script(<<~RUBY))
             def request = Problems.#{name}
             20.times { request } while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 1.5
           RUBY
  end
end
