# frozen_string_literal: true

require "set"
require_relative "../support/backtraces"
require_relative "../support/tracing"

# Rubies that the table lacks, made by changing the version in a copy.
class NewRubiesTest < TracingTest
  EXITS = Rigs.workload("known_exits.rb")

  # Under sudo the workload runs as the invoking user.
  def setup
    super
    File.chmod(0o777, dir)
  end

  def test_a_stripped_patch_release_has_all_that_its_series_has
    name = "3.4-debian-stripped"
    FileUtils.mkdir(%W[#{dir}/bin #{dir}/lib])
    FileUtils.cp(Rubies.path(name), "#{dir}/bin")
    FileUtils.mv(claiming("#{Rubies.prefix(name)}/lib/libruby.so.3.4", "3.4.99"), "#{dir}/lib")
    ruby = ["env", libraries_of(name), "#{dir}/bin/ruby"]
    assert_true_stacks ruby
    result, site = record_exits(ruby)

    assert_equal %w[3.4.99 overflow], [result.process["ruby"], site["cause"]]
    refute_match(/warning/, result.stderr)
  end

  # This is 3.3, which lacks a call flag of 4.0 and keeps an iseq's events in another place.
  def test_a_new_series_has_what_its_dwarf_confirms
    assert_true_stacks new_series
    result, site = record_exits(new_series)

    assert_equal ["4.9.0", "unknown"], [result.process["ruby"], site["cause"]]
    refute_match(/Integer \+ Integer/, result.report)
    assert_match(/verify: the classes at exits and calls, why methods are interpreted, the heap's/,
                 result.stderr)
  end

  def test_a_new_series_is_refused_each_feature_that_dwarf_cannot_confirm
    pid = start_worker(*new_series, "--disable-gems", "--yjit").pid
    result = record("--allocations", "--compiles", "*", "-d", 0.3, "-p", pid)

    assert_operator result.process.dig("gc", "total_allocated_objects"), :>, 1000
    assert_match(/allocations of .* are not sampled: its Ruby is newer/, result.stderr)
    assert_match(/cannot be verified on Ruby 4\.9\.0/, result.process["compiles_reason"])
    assert_match(/its Ruby is newer/, result.json["endpoints_reason"])
    assert_match(/cannot verify how it keeps its heap/, rbloupe("heap", "-p", pid).first)
  end

  private

  def new_series
    @new_series ||= ["env", libraries_of("static"), claiming(Rubies.path("static"), "4.9.0")]
  end

  # A Ruby looks for them beside its binary.
  def libraries_of(name)
    "RUBYLIB=#{IO.popen([Rubies.path(name), "--disable-gems", "-e", 'print $:.join(":")'], &:read)}"
  end

  def claiming(file, version)
    copy = File.join(dir, File.basename(file))
    FileUtils.cp(file, copy)
    address = IO.popen(["nm", "-D", copy], &:read)[/^(\h+) R ruby_version$/, 1].hex
    assert_match(/\A3\.\d\.\d\0+\z/, File.binread(copy, version.size + 1, address))
    File.binwrite(copy, "#{version}\0", address)
    copy
  end

  def record_exits(ruby, *options)
    result = record("--exits", "exact", options, "--", ruby, "--disable-gems", "--yjit", EXITS)
    site = result.process.dig("exits", "sites").first

    assert_equal ["Cart#total", "opt_plus", 100_000], site.values_at("method", "insn", "count")
    [result, site]
  end

  # The labels are compared as Ruby 3.3 gives them, whatever version the copy claims.
  def assert_true_stacks(ruby)
    answers = File.join(dir, "answers")
    recording = record("--rate", 5000, "--exits", "off", "--", ruby, "--disable-gems", "-W0",
                       Rigs.workload("stacks/cases.rb"), answers)
    expected, sampled = [Backtraces.saved(answers).last, Backtraces.probed(recording)].map do |all|
      all.to_set { Backtraces.normalise(_1, "3.3") }
    end

    assert_operator expected.size, :>, 50
    assert_empty expected ^ sampled
  end
end
