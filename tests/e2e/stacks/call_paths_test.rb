# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/backtraces"
require_relative "../support/tracing"

# Samples land in the middle of calls and returns, and still show only calls that happen.
class CallPathsTest < TracingTest
  PATHS = Rigs.workload("stacks/paths.rb")
  SOURCE = File.readlines(PATHS).freeze
  RATE = 10_000
  # These get a frame only where the VM has no shortcut for them.
  OPERATORS = %w[+ * & < >].freeze
  CALLS = {
    "alternate" => %w[left_top right_top],
    "left_top" => %w[left_middle left_yielder],
    "left_middle" => %w[each_index left_leaf],
    "each_index" => ["block in left_middle"],
    "block in left_middle" => %w[left_leaf],
    "left_yielder" => ["block in left_top"],
    "block in left_top" => %w[left_leaf],
    "right_top" => ["right_middle", "block in <class:Right>", "zero?", "right_rescuer"],
    "right_middle" => %w[count right_leaf],
    "count" => ["block in right_middle"],
    "block in right_middle" => %w[right_leaf],
    "block in <class:Right>" => %w[right_leaf],
    "right_rescuer" => %w[catch],
    "catch" => ["block in right_rescuer"],
    "block in right_rescuer" => %w[right_thrower],
    "right_thrower" => %w[throw right_leaf]
  }.freeze

  slow_test
  def test_100_000_samples_under_yjit_show_no_call_that_cannot_happen
    assert_only_real_calls Rubies.usual, %w[--yjit], 100_000
  end

  { "2.5.7" => [], "2.6.6" => [], "2.7.2" => [], "debian12" => [], "3.2.2" => [], "3.4.8" => [],
    "3.3.6" => %w[--yjit], "4.0.6" => %w[--yjit], "4.0.2" => %w[--zjit],
    Rubies::DEBIAN_3_4 => %w[--yjit],
    **Rubies::OWN.transform_values { [] } }.each do |build, flags|
    define_method("test_no_call_that_cannot_happen_on_#{build}#{flags.join}") do
      assert_only_real_calls build, flags, 10_000
    end
  end

  slow_test
  def test_rubocop_has_whole_stacks
    assert_whole record("--rate", 2000, "--exits", "off", "--", Apps.rubocop(files: %w[set.rb]))
  end

  slow_test
  def test_rails_has_whole_stacks
    Apps.rails do |shop|
      # A new worker copies its parent's pages, and none can be read while the kernel does so.
      shop.load(requests: 600, seconds: 60)
      assert_whole(recording("--rate", 5000, "--exits", "off", "-p", shop.pid) do
        shop.load(requests: 600, seconds: 60)
      end)
    end
  end

  private

  def assert_whole(recording)
    total = recording.stacks.values.sum
    broken = recording.samples_in(/\A\[(unreadable|stack cut)\]|\A\(unknown\)/)
    broken += recording.json.dig("lost", "samples")
    puts "#{name}: #{broken} of #{total} are not whole" if ENV["FIGURES"]

    assert_operator total, :>, 2000
    assert_operator broken, :<=, total / 1000
  end

  def assert_only_real_calls(build, flags, samples)
    recording = record("--rate", RATE, "--exits", "off", "--", Rubies.command(build),
                       "--disable-gems", flags, PATHS, 1.2 * samples / RATE)
    calls = calls_in(recording)

    assert_operator recording.samples_in(/alternate - /), :>=, samples
    assert_operator calls.size, :>=, CALLS.size
    assert_empty(calls.reject { |call| possible?(*call) }.map { _1.join(" > ") })
    assert_whole recording
  end

  # The distinct pairs of frames from `alternate` down, with bare labels and without markers.
  def calls_in(recording)
    recording.stacks.keys.flat_map do |texts|
      frames = texts.drop_while { !_1.include?("alternate - ") }.grep_v(/\A\[/)
      frames.map { Backtraces.parse(_1.sub(Backtraces::OWNER, '\1')) }.each_cons(2).to_a
    end.uniq
  end

  # The caller's line has to name the method, too.
  def possible?(caller, callee)
    return false unless [*CALLS[caller.label], *OPERATORS].include?(callee.label)
    return true unless caller.path == PATHS && !callee.label.start_with?("block")

    caller.line && SOURCE[caller.line - 1].include?(callee.label)
  end
end
