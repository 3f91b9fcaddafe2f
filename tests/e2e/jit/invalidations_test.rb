# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/tracing"

# Invalidations of JIT code: their kinds, counts and causes.
class InvalidationsTest < TracingTest
  WORKLOAD = Rigs.workload("invalidations.rb")
  STATS = %w[-W0 --yjit --yjit-stats=quiet].freeze
  COUNTERS = { "method" => "method_lookup", "constant" => "constant_state_bump",
               "constant_cache" => "constant_ic_fill", "basic_operator" => "bop_redefined",
               "singleton_class" => "no_singleton_class", "ractor" => "ractor_spawn",
               "escaped_environment" => "ep_escape" }.freeze
  KINDS = [*COUNTERS.keys, "tracepoint"] - ["constant_cache"]
  FROM_3_4 = %w[singleton_class escaped_environment].freeze

  def assert_counts(counters, found)
    assert_equal COUNTERS.transform_values { counters.fetch("invalidate_#{_1}", 0) },
                 found.fetch("kinds").except("tracepoint")
    assert_equal counters.fetch("invalidation_count"), found.fetch("total")
  end

  def assert_causes(kinds, found)
    kinds.each do |kind|
      line = File.readlines(WORKLOAD).index { _1.start_with?("def cause_#{kind} ") } + 1
      frames = found.fetch("causes").select { _1["kind"] == kind }.flat_map { _1["stack"].first(3) }

      assert_includes frames, "Object#cause_#{kind} - #{WORKLOAD}:#{line}"
    end
    assert_equal 1, found.dig("kinds", "tracepoint")
  end

  [*Rubies::YJIT, *Rubies::STRIPPED, *Rubies::BUILT, "static"].each do |ruby|
    define_method("test_kinds_equal_the_counters_and_have_their_causes_on_#{ruby}") do
      result = record("--", Rubies.path(ruby), STATS, WORKLOAD)
      found = result.process.fetch("invalidations")

      assert_counts JSON.parse(result.stdout), found
      assert_causes result.process["ruby"].start_with?("3.3") ? KINDS - FROM_3_4 : KINDS, found
    end
  end

  def test_a_code_gc_is_no_tracepoint
    process = record("--", Rubies.path("static"), "--yjit", "-e", "RubyVM::YJIT.code_gc").process

    assert_equal [1, 0], [process.dig("stats", "code_gc_count"),
                          process.dig("invalidations", "kinds", "tracepoint")]
  end

  %w[4.0.6 4.0.6-stripped].each do |ruby|
    define_method("test_zjit_has_every_kind_with_its_cause_on_#{ruby}") do
      process = record("--", Rubies.path(ruby), "-W0", "--zjit", WORKLOAD).process

      assert_causes KINDS, process.fetch("invalidations")
    end
  end

  slow_test
  def test_rubocop_equals_the_counters
    process = record("--", Apps.rubocop(flags: STATS, files: %w[English.rb])).process

    assert_operator process.dig("stats", "invalidation_count"), :>, 10
    assert_counts process.fetch("stats"), process.fetch("invalidations")
  end

  def test_definitions_that_no_compiled_code_depends_on_are_not_counted
    found = record("--", any_ruby, "--yjit", WORKLOAD, "harmless").process.fetch("invalidations")

    assert found["exact"]
    assert_empty found["causes"].flat_map { _1["stack"] }.grep(/cause_harmless/)
  end

  def test_the_report_names_the_kind_and_the_cause
    report = record("--", any_ruby, "-W0", "--yjit", WORKLOAD).report("--format", "exits")

    assert_match(/^Invalidations\n  \d+ invalidations, counted exactly/, report)
    assert_match(/of kind method\n +in Module#define_method.*\n +from Object#cause_method/, report)
  end

  def test_without_probes_or_a_jit_they_are_null_with_the_reason
    cases = {
      /--exits off/ => ["--exits", "off", "--", any_ruby, "-W0", "--yjit", WORKLOAD],
      /no JIT/ => ["--", any_ruby, WORKLOAD, "tracepoint"],
      /3\.3 or later/ => ["--", Rubies.path("debian12"), "--yjit", "-e", "sleep 1.5"]
    }
    cases.each do |reason, words|
      process = record(words).process

      assert_nil process.fetch("invalidations")
      assert_match reason, process["invalidations_reason"]
    end
  end
end
