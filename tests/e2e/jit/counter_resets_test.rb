# frozen_string_literal: true

require_relative "../support/tracing"

# A program that calls reset_stats! while it is traced.
class CounterResetsTest < TracingTest
  # It prints the count of side exits before the reset and at the end.
  PROGRAM = <<~RUBY
    $stdout.sync = true
    def count = defined?(JIT.runtime_stats) ? JIT.runtime_stats[:side_exit_count] : JIT.stats[:side_exit_count]
    def double(number) = number + number
    def overflow(times) = times.times { double(1 << 61) }
    JIT = defined?(RubyVM::ZJIT) && RubyVM::ZJIT.enabled? ? RubyVM::ZJIT : RubyVM::YJIT
    100.times { double(1) }
    overflow(300)
    puts count
    $stdin.gets if ARGV.first
    JIT.reset_stats!
    overflow(20)
    puts count
    exit!(0)
  RUBY

  { "3.3.6" => "--yjit-stats=quiet", "3.4.8-stripped" => "--yjit-stats=quiet",
    "4.0.6" => "--zjit-stats-quiet", "static" => "--yjit-stats=quiet" }.each do |ruby, flag|
    define_method("test_a_reset_before_the_first_reading_leaves_changes_unknown_on_#{ruby}") do
      result = record("--", Rubies.path(ruby), "--disable-gems", flag, script(PROGRAM))
      before, after = result.stdout.split.map { Integer(_1) }
      process = result.process

      assert_equal after, process.dig("stats", "side_exit_count")
      assert_nil process.fetch("stats_change").fetch("side_exit_count")
      assert_operator process.dig("stats_change_at_least", "side_exit_count"), :<=, before + after
    end
  end

  def test_without_probes_a_counter_that_falls_shows_the_reset
    process = start(any_ruby, "--disable-gems", "--yjit-stats=quiet", script(PROGRAM), "wait")
    process.hear
    result = recording("--exits", "off", "-p", process.pid) do
      process.say
      process.waiter.join
    end
    found = result.process

    assert_equal Integer(process.hear), found.dig("stats_change_at_least", "side_exit_count")
    assert_nil found.fetch("stats_change").fetch("side_exit_count")
    assert_kind_of Integer, found.dig("stats_change", "inline_code_size")
    assert_match(/reset_stats!/, found.dig("stats_reasons", "ratio_in_yjit"))
  end
end
