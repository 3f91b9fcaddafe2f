# frozen_string_literal: true

require_relative "../support/tracing"

# What native time was spent on, and the line that it is charged to.
class NativeTimeTest < TracingTest
  # Each is the body of a compiled method.
  WORK = {
    "c_method" => "TEXT.count('a-m')",
    "extension" => "Zlib.crc32(TEXT)",
    "allocation" => "[[[[[[[[turn]]]]]]]]",
    "call" => "SHAPES[turn % 20].sides(*[])",
    "lookup" => "Object.const_get(:File).const_get(:RDONLY)"
  }.freeze

  [*Rubies::YJIT, Rubies::DEBIAN_3_4].product(WORK.keys).each do |ruby, kind|
    define_method("test_#{kind}_is_the_largest_part_on_#{ruby}") do
      process = working(ruby, kind).process

      assert_equal kind, process.fetch("native_time").max_by(&:last).first, process["native_time"]
      assert_in_delta process.dig("time", "native"), process["native_time"].values.sum, 0.001
    end
  end

  def test_a_stripped_ruby_tells_methods_from_extensions_and_says_what_it_lacks
    %w[c_method extension].each do |kind|
      process = working("#{Rubies::DEBIAN_3_4}-stripped", kind).process

      assert_operator process.dig("native_time", kind), :>, 0.9 * process.dig("time", "native")
      assert_includes process.fetch("native_time_caveat"), "stripped"
    end
  end

  def test_a_helper_of_compiled_code_is_charged_to_the_line_that_called_it
    leaves = working(Rubies.usual, "allocation").stacks.filter_map do |frames, count|
      [frames.last[/:(\d+)\z/, 1], count] if frames.last.start_with?("Object#work")
    end
    by_line = leaves.group_by(&:first).transform_values { _1.sum(&:last) }

    assert_equal "7", by_line.max_by(&:last).first, by_line
  end

  private

  def working(ruby, kind)
    record("--rate", "999", "--", Rubies.path(ruby), "--yjit", "--disable-gems", script(<<~RUBY))
      require "zlib"
      TEXT = "ruby" * 50_000
      SHAPES = Array.new(20) { Class.new { def sides = 4 }.new }
      def work(turn)
        turn += 1
        turn -= 1
        #{WORK.fetch(kind)}
      end
      1000.times { work(_1) } while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 0.6
    RUBY
  end
end
