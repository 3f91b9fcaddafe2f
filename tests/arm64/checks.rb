# frozen_string_literal: true

# What runs in the arm64 guest: tests of its own, and those of the other folders that CHOSEN names.
# Emulation is too slow for all of them.
RUBIES = %w[arm64-shared arm64-static arm64-stripped].freeze
ENV["MORE_BUILDS"] = RUBIES.join(" ")
ENV["CALLBACKS_SECONDS"] = "5"
# The guest's clocks run on while the host keeps it from a CPU.
ENV["PROBE_SECONDS"] = "0.015"

CHOSEN = {
  "e2e/stacks/stacks_test" =>
    [*RUBIES.map { "stacks_equal_caller_locations_on_#{_1}_yjit" },
     "stacks_equal_caller_locations_on_debian12_interpreter"],
  "e2e/stacks/snapshot_test" => %w[blocked_threads_equal_backtrace_locations_on_debian12],
  "e2e/stacks/unwinding_test" =>
    %w[c_and_ruby_frames_are_in_order_on_arm64-shared--yjit-call-threshold=1],
  "e2e/exits/exit_accuracy_test" =>
    [*RUBIES.map { "rescues_agree_on_#{_1}" },
     "no_exit_is_missed_after_any_kind_of_call_on_arm64-stripped"],
  "e2e/jit/jit_stats_test" =>
    RUBIES.map { "yjit_counters_equal_runtime_stats_on_#{_1}_with_--yjit-stats=quiet" },
  "kernels/checks" => %w[exits_are_exact_and_counters_are_caught_at_exit_fork_and_exec
                         stacks_are_named_on_and_off_the_cpu]
}.freeze
CHOSEN.each_key { require_relative "../#{_1}" }
require_relative "../e2e/support/cpu_limits"

class Arm64Test < TracingTest
  BUILT = File.join(File.dirname(RBLOUPE), "tests/arm64")
  RECORDED = File.join(Rigs::CHECKOUT, "tests/replay")

  def test_the_emulator_and_the_decoder_agree_with_the_cpu
    *differing, compared = IO.popen("#{BUILT}/cpu_check", &:readlines)

    assert_empty differing
    assert_operator Integer(compared), :>, 10_000
  end

  # Every exit of these would cost many times the budget. On two CPUs, the host could hold up
  # rbloupe's while a storm's runs on.
  def test_the_default_mode_counts_exits_within_its_budget
    CpuLimits.on_one_cpu { assert_storms_keep_to_the_budget }
  end

  def test_the_static_program_reads_a_heap
    program = start(any_ruby, "-e", "class Cart; end; carts = Array.new(5000) { Cart.new }; " \
                                    "puts; $stdout.flush; $stdin.gets").tap(&:hear)
    text, = Open3.capture2("#{RBLOUPE}-static", "heap", "--json", "-p", program.pid.to_s)

    assert_equal 5000, JSON.parse(text).first["classes"].find { _1["class"] == "Cart" }["count"]
  end

  def test_recordings_of_x86_64_give_the_same_reports
    %w[rails/summary ruby-4.0-zjit/json ruby-3.4/exits waits/summary allocations/summary]
      .each do |report|
      name, format = report.split("/")

      assert_equal File.read("#{RECORDED}/#{report}.txt"),
                   Recording.new("#{RECORDED}/#{name}/recording.rbl").report("--format", format)
    end
  end

  private

  def assert_storms_keep_to_the_budget
    storms = RUBIES.map { start(Rubies.path(_1), "--yjit", Rigs.workload("worst_case.rb")) }
    storms.each(&:hear)
    truths = nil
    result = recording("-p", storms.map(&:pid).join(",")) do
      truths = storms.map { _1.say(3) || Integer(_1.hear) }
    end

    storms.zip(truths) { |storm, truth| assert_within_budget result.process(storm.pid), truth }
  end

  # Beyond its 1%, a process may borrow 10 ms.
  def assert_within_budget(process, truth)
    exits = process.fetch("exits")

    assert_equal "Object#add", exits.dig("sites", 0, "method")
    assert_includes 1..(truth / 10), exits["at_least"]
    assert_operator exits.dig("probes", "cost_s"), :<, 0.01 + (1.5 * 0.01 * process["cpu_s"])
  end
end

# The guest has no compiler.
UnwindingTest.prepend(Module.new { def extension(*) = "#{Arm64Test::BUILT}/nested.so" })

wanted = CHOSEN.values.flatten.map { "test_#{_1}" } + Arm64Test.methods_matching(/\Atest_/)
unknown = wanted - Minitest::Runnable.runnables.flat_map { _1.methods_matching(/\Atest_/) }
abort "there is no test named #{unknown.join(" or ")}" if unknown.any?
Minitest::Test.singleton_class.prepend(Module.new do
  define_method(:runnable_methods) { super() & wanted }
end)
