# frozen_string_literal: true

require_relative "../support/tracing"

# Each cause of an exit has a program, which gets that cause's advice and no other's.
class ExitAdviceTest < TracingTest
  PROGRAMS = Rigs.workload("causes/programs.rb")
  YJIT = %w[3.3 3.4 4.0].freeze
  ALL = [*YJIT, "zjit"].freeze
  FEW = 10

  # For each method of Faults: its cause, words of its advice, and the JITs that it exits from.
  FAULTS = [
    ["sum", "overflow", /63-bit/, ALL],
    ["difference", "overflow", /63-bit/, ALL],
    ["product", "overflow", /63-bit/, %w[zjit]],
    ["successor", "overflow", /63-bit/, %w[3.4 4.0 zjit]],
    ["shift", "overflow", /63-bit/, ALL],
    ["quotient", "zero_division", /divisor/, ALL],
    ["remainder", "zero_division", /divisor/, ALL],
    ["once", "unsupported", %r{/o}, ALL],
    ["reassign", "unsupported", /assignment to a &block/, YJIT],
    ["reassign", "unsupported", /use YJIT/, %w[zjit]],
    ["definition", "unsupported", /definition/, ALL],
    ["keywords_in_array", "unsupported", /array literal/, ALL],
    ["flip_flop", "unsupported", /flip-flop/, ALL],
    ["rest", "unsupported", /\*rest/, ALL],
    ["literal_store", "unsupported", /frozen_string_literal/, %w[3.3 3.4]],
    ["literal_lookup", "operand_type", /frozen_string_literal/, %w[3.3 3.4]],
    ["index", "operand_type", /Integer index|other classes/, ALL],
    ["mixed_sum", "operand_type", /other classes/, %w[zjit]],
    ["integer_and_nil", "operand_type", /Swap/, YJIT],
    ["append", "operand_type", /appends|other classes/, ALL],
    ["double_splat", "operand_type", /nil and hashes/, %w[3.4 4.0]],
    ["double_splat", "unsupported", /use YJIT/, %w[zjit]],
    ["not_array", "operand_type", /not an Array/, ALL],
    ["lengths", "array_length", /other lengths/, ALL],
    ["each_of", "array_length", /\|first,\|/, YJIT],
    ["unequal", "megamorphic", /a == b/, YJIT],
    ["interpolation", "megamorphic", /to_s/, YJIT],
    ["interpolation", "operand_type", /to_s/, %w[zjit]],
    ["many_lookups", "megamorphic", /more classes/, YJIT],
    ["many_lookups", "operand_type", /other classes/, %w[zjit]],
    ["many_classes", "megamorphic", /more classes/, %w[4.0]],
    ["large_case", "megamorphic", /20 values/, %w[3.3]],
    ["kind", "arguments", /class in the argument/, YJIT],
    ["byte", "arguments", /past the end/, %w[3.4 4.0 zjit]],
    ["amount", "arguments", /amount/, %w[3.3]],
    ["splat", "arguments", /splat/, YJIT],
    ["block_argument", "arguments", /&argument/, %w[3.4 4.0]],
    ["symbol_block", "block_parameter", /Symbol/, ALL],
    ["no_block", "block_parameter", /literal block/, %w[zjit]],
    ["used_block", "block_parameter", /earlier use/, YJIT],
    ["captured_block", "block_parameter", /captured/, YJIT],
    ["used_block", "unsupported", /use YJIT/, %w[zjit]],
    ["captured_block", "unsupported", /use YJIT/, %w[zjit]],
    ["Record#frozen", "frozen", /of a frozen object/, ALL],
    ["Record#once_frozen", "frozen", /was frozen/, YJIT],
    ["Record#shape", "shape", /one order/, %w[zjit]],
    ["constant", "constant_cache", /keeps being set/, YJIT],
    ["late_constant", "constant_cache", /first read/, %w[3.4 4.0]],
    ["two_constants", "invalidated", /thrown away/, %w[zjit]],
    ["invalidated", "invalidated", /thrown away/, YJIT],
    ["invalidated", "unknown", /--zjit-stats/, %w[zjit]],
    ["interrupted", "interrupt", /switch threads/, ALL],
    ["literal_freeze", "redefined", /redefined/, ALL],
    ["constant_with_ractors", "ractor", /Ractor/, %w[3.3]],
    ["variable_with_ractors", "ractor", /Ractor/, %w[zjit]],
    ["traced", "tracing", /TracePoint/, ALL]
  ].freeze

  # Its calls look like an overflow, a varying argument and a megamorphic `!=`, but do not exit.
  SWITCHES = <<~RUBY
    def work(number) = (2**61 * number).is_a?(Integer) && [number] != number.to_s.center(9)
    def count = RubyVM::YJIT.runtime_stats.sum { |key, n| key.match?(/interrupt/) ? n : 0 }
    100.times { work(5) }
    switches = 0
    puts; $stdout.flush; gets
    before = count
    Array.new(2) do |own|
      Thread.new do
        Thread.current.priority = -3
        until switches >= 60
          switches += 1 if switches % 2 == own
          work(5)
        end
      end
    end.each(&:join)
    puts count - before
  RUBY

  def record_programs(ruby, *flags)
    waiting = script("puts; $stdout.flush; gets; load #{PROGRAMS.dump}")
    started = start(Rubies.path(ruby), "-W0", *flags, waiting)
    started.hear
    recording("--exits", "exact", "-p", started.pid) do
      assert_predicate started.finish, :success?
    end.process
  end

  def sites_of(process, owner)
    sites = process.dig("exits", "sites").select { _1["method"].start_with?(owner) }
    sites.group_by { _1["method"].sub(/\A#{owner}(\.|::)/, "") }
  end

  def causes_in(sites)
    sites.flat_map { _1["causes"].to_a }.each_with_object(Hash.new(0)) do |(cause, count), all|
      all[cause] += count
    end
  end

  def assert_explained(sites, name, cause, advice)
    assert_operator causes_in(sites)[cause], :>=, FEW, "#{name}: #{sites}"
    assert_equal cause, sites.first["cause"], name
    assert_match advice, sites.first["advice"], name
  end

  def assert_advice(process, jit)
    faults, cures = %w[Faults Cures].map { sites_of(process, _1) }
    expected = FAULTS.select { _1.last.include?(jit) }

    expected.each do |name, cause, advice|
      assert_explained faults.fetch(name, []), name, cause, advice
      next if advice.match?("use YJIT")

      assert_operator cures.fetch(name, []).sum { _1["count"] }, :<, FEW, "the cure of #{name}"
    end
    faults.each do |name, sites|
      others = causes_in(sites).except("unknown", expected.assoc(name)&.at(1))

      assert_empty others.select { |_, count| count >= FEW }, name
    end
    assert_empty causes_in(faults["interrupted"]).keys - %w[interrupt unknown]
  end

  [*Rubies::YJIT, "hardened"].each do |ruby|
    define_method("test_each_program_gets_the_advice_for_its_cause_on_#{ruby}") do
      process = record_programs(ruby, "--yjit")

      assert_advice process, process["ruby"][0, 3]
    end
  end

  needs_conda
  def test_each_program_gets_the_advice_for_its_cause_under_zjit
    assert_advice record_programs("4.0.6-stripped", "--zjit"), "zjit"
  end

  def test_every_cause_has_a_program
    rules = File.read(File.join(Rigs::CHECKOUT, "user/analysis/exits/exit_rules.h"))

    assert_equal rules.scan(/X\(\w+, "(\w+)"\)/).flatten.sort, FAULTS.map { _1[1] }.uniq.sort
  end

  def test_thread_switches_are_as_many_as_yjit_counts_and_get_no_other_blame
    started = start(any_ruby, "--yjit", "--yjit-stats=quiet", script(SWITCHES))
    started.hear
    result = recording("--exits", "exact", "-p", started.pid) { started.finish }
    causes = causes_in(result.process.dig("exits", "sites"))

    assert_in_delta Integer(started.hear), causes["interrupt"], 3
    assert_operator causes["interrupt"], :>=, 20
    assert_empty causes.keys & %w[overflow arguments operand_type megamorphic]
  end
end
