# frozen_string_literal: true

require_relative "../support/tracing"

# record --compiles while the VM moves iseqs, reuses code memory or compiles for several Ractors.
class RecompilesTest < TracingTest
  def compiling(way, *flags, ruby: Rubies.usual)
    record("--exits", "off", "--compiles", "*", "--", Rubies.path(ruby), "--yjit-call-threshold=1",
           *flags, Rigs.workload("recompiles.rb"), way)
  end

  def records_of(result) = result.process.dig("compiles", "records")

  def test_a_method_keeps_its_own_instructions_when_the_gc_moves_it
    result = compiling("compact")
    records = records_of(result).select { _1["method"].start_with?("Many#m") }
    pairs = records.map do |record|
      operands = result.json["listings"].fetch(record["listing"])["instructions"].map(&:last)
      [record["method"][/\d+/], operands.join(" ")[/@v(\d+)/, 1]]
    end

    assert_equal 400, pairs.uniq.size
    assert_empty(pairs.reject { |named, read| named == read })
  end

  [%w[3.4.8 code_gc], %w[static code_gc], %w[3.4.8 manual_code_gc],
   %w[static manual_code_gc]].each do |ruby, way|
    define_method("test_a_#{way}_discards_what_came_before_it_on_#{ruby}") do
      records = records_of(compiling(way, "--yjit-code-gc", "--yjit-exec-mem-size=1", ruby: ruby))
      kinds = ->(picked) { picked.map { _1.dig("invalidated", "kind") }.uniq }
      first = records.select { _1["method"] == "Many#m0" && _1["inline_bytes"]&.positive? }
      sizes = records.flat_map { _1.values_at("inline_bytes", "outlined_bytes") }

      assert_equal ["code_gc"], kinds.call(first)
      assert_equal ["method"], kinds.call(records.select { _1["call"] == "callee" })
      assert_operator sizes.compact.min, :>=, -16
    end
  end

  def test_ractors_that_wait_for_the_compiler_count_nothing_twice
    result = compiling("ractors")

    %w[compiled_iseq_count compiled_block_count].each do |name|
      assert_equal result.process.dig("stats", name),
                   records_of(result).sum { _1["counters"].fetch(name, 0) }, name
    end
  end
end
