# frozen_string_literal: true

require_relative "../support/doctored_elf"
require_relative "../support/tracing"

# A Ruby that is built with --with-modular-gc calls its collector through a table of pointers.
class ModularGcTest < TracingTest
  JUMP_THROUGH_POINTER = [0xff, 0x25].freeze

  # No such build is packaged, so this gives rb_gc_count the code that it has in one.
  def modular_library
    original = File.realpath("#{Rubies.prefix(Rubies.usual)}/lib/libruby.so")
    symbols = IO.popen(["nm", "-D", "--defined-only", original], &:read)
    function, pointer = %w[rb_gc_count rb_cObject].map { symbols[/^(\h+) \w #{_1}$/, 1].hex }
    DoctoredElf.new(original, "#{dir}/libruby.so.3.4").tap do |copy|
      text = copy.section(".text")
      offset = function - copy.get(text.header + 16, "Q") + text.offset
      copy.put(offset, "CCl", *JUMP_THROUGH_POINTER, pointer - function - 6)
    end.path
  end

  def test_time_in_a_gc_that_cannot_be_seen_is_not_zero
    result = record("--rate", 999, "--", "env", "LD_PRELOAD=#{modular_library}",
                    any_ruby, "--disable-gems", "-e",
                    "GC.start while GC.stat(:time) < 100")

    assert_operator result.samples_in(/GC.start/), :>, 0
    assert_nil result.process.fetch("time").fetch("gc")
    assert_match(/modular/, result.process.dig("time", "gc_reason"))
  end
end
