# frozen_string_literal: true

require_relative "../support/tracing"

# Why samples are in the interpreter, and what exits cost.
class InterpretedTest < TracingTest
  FLAGS = { "side_exit" => [], "not_hot_yet" => ["--%s-call-threshold=1000000000"],
            "entered_once" => [], "not_compilable" => [], "invalidated" => [],
            "no_code_memory" => ["--%s-exec-mem-size=1"] }.freeze
  FINDINGS = { "side_exit" => "side_exit", "entered_once" => "interpreted_loop",
               "not_compilable" => "not_compilable", "invalidated" => "invalidation",
               "no_code_memory" => "no_code_memory", "jit_off" => "jit_off",
               "not_hot_yet" => "warming_up" }.freeze
  ZJIT_REASONS = %w[side_exit not_hot_yet entered_once invalidated].freeze
  RUBIES = [*Rubies::YJIT, Rubies::DEBIAN_3_4, "hardened"].freeze

  [*RUBIES.product(["yjit"], FLAGS.keys), *["4.0.6"].product(["zjit"], ZJIT_REASONS)]
    .each do |ruby, jit, reason|
    define_method("test_#{reason}_is_told_with_#{jit}_on_#{ruby}") do
      assert_reason reason, ruby, "--#{jit}", *FLAGS[reason].map { format(_1, jit) }
    end
  end

  [*Rubies::YJIT, "debian12"].each do |ruby|
    define_method("test_jit_off_is_told_on_#{ruby}") { assert_reason "jit_off", ruby }
  end

  # From one sample to the next it is often further back, with no call in between.
  def test_a_method_that_returns_to_itself_is_not_taken_for_a_loop
    assert_reason "not_hot_yet", Rubies.usual, "--yjit", "--yjit-call-threshold=1000000000",
                  workload: "recursion"
  end

  def test_the_costliest_exit_site_comes_first_and_not_the_commonest
    process = record("--rate", "999", "--exits", "exact", "--", Rubies.path(Rubies.usual), "--yjit",
                     "--disable-gems", script(<<~RUBY)).process
                       def often(number) = number + 1
                       def seldom(number)
                         number + 1
                         turn = 0
                         turn += 1 while turn < 300_000
                       end
                       50.times { often(1) && seldom(1) }
                       100.times { 10.times { often((2**62) - 1) } && seldom((2**62) - 1) }
                     RUBY
    first, second = process.dig("exits", "sites")

    assert_equal [["Object#seldom", 100], ["Object#often", 1000]],
                 [first, second].map { _1.values_at("method", "count") }
    assert_in_delta process.dig("time", "interpreter"), first["cost_percent"], 35
    assert_operator second["cost_percent"], :<, first["cost_percent"] / 10
    assert_equal ["Object#seldom", 3],
                 process["interpreted"].first["exit"].values_at("method", "line")
  end

  private

  def assert_reason(reason, ruby, *flags, workload: reason)
    result = record("--rate", "999", "--", Rubies.path(ruby), "--disable-gems", *flags,
                    Rigs.workload("interpreted.rb"), workload, "0.6")
    rows = result.process.fetch("interpreted").select { _1["method"].end_with?("work") }
    told = rows.select { _1["reason"] == reason }.sum { _1["samples"] }

    assert_operator told, :>, 50, rows
    assert_operator told, :>=, 0.9 * rows.sum { _1["samples"] }, rows
    assert_equal FINDINGS.fetch(reason), result.json.dig("findings", 0, "kind")
  end
end
