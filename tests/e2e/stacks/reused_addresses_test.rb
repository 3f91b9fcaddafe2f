# frozen_string_literal: true

require_relative "../support/backtraces"
require_relative "../support/tracing"

# Code that the GC frees, moves or replaces keeps no name of the code that was at its address.
class ReusedAddressesTest < TracingTest
  MODES = {
    "minor" => Rubies::SERIES, "major" => Rubies::SERIES,
    "compact" => Rubies::SERIES.drop(2), "auto_compact" => Rubies::SERIES.drop(3)
  }.freeze

  MODES.each do |mode, builds|
    [*builds, Rubies::DEBIAN_3_4].each do |build|
      define_method("test_names_stay_right_across_#{mode}_collections_on_#{build}") do
        assert_rounds_agree record_churn(build, mode)
      end
    end
  end

  %w[method eval owner].product([*Rubies::YJIT, Rubies::DEBIAN_3_4]).each do |part, build|
    define_method("test_a_new_#{part}_does_not_pass_for_the_one_before_on_#{build}") do
      assert_rounds_agree record_churn(build, part, "successors.rb")
    end
  end

  # A compaction locks pages, so a frame there has only the name that it got during the marking.
  [*Rubies::YJIT, Rubies::DEBIAN_3_4].each do |build|
    define_method("test_stacks_seen_while_marking_are_named_during_the_compaction_on_#{build}") do
      stacks = record_churn(build, "compact", "compactions.rb").stacks.keys
      marked = stacks.select { _1.last == "[gc marking]" }.map(&:size)
      compacting = stacks.select { _1.last == "[gc compacting]" && marked.include?(_1.size) }

      refute_empty compacting
      assert_empty(compacting.select { _1.include?("[unreadable]") })
    end
  end

  def test_forks_do_not_take_each_others_names_for_neighbouring_addresses
    recording = record("--rate", 5000, "--exits", "off", "--", any_ruby,
                       "--disable-gems", Rigs.workload("stacks/siblings.rb"))
    steps = recording.stacks.keys.flatten.uniq.grep(/#step/).map { Backtraces.parse(_1) }

    assert_equal Array.new(8) { ["Object#step#{_1}", "/file#{_1}.rb"] },
                 steps.map { [_1.label, _1.path] }.uniq.sort
  end

  private

  def record_churn(build, mode, workload = "churn.rb")
    record("--rate", 5000, "--exits", "off", "--", Rubies.command(build), "--disable-gems", "-W0",
           Rigs.workload("stacks/#{workload}"), mode)
  end

  def assert_rounds_agree(recording)
    rounds = rounds_in(recording)

    assert_operator rounds.count { _1.size > 1 }, :>, 100
    assert_empty(rounds.reject { |numbers| numbers.uniq.size == 1 })
  end

  # For each sampled call of a round's method: the round by its caller's line, and by its names.
  def rounds_in(recording)
    recording.stacks.keys.flat_map { _1.each_cons(2).to_a }.uniq.filter_map do |texts|
      caller, callee = texts.map { Backtraces.parse(_1) }
      next unless caller.path == "caller.rb" && callee.path

      [caller.line - 1, *"#{callee.label} #{callee.path}".scan(/(?<=ound|step)\d+/).map(&:to_i)]
    end
  end
end
