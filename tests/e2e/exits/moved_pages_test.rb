# frozen_string_literal: true

require_relative "../support/tracing"

# A page cannot be read while the kernel moves it, as it does to compact memory.
class MovedPagesTest < TracingTest
  EXITS = 100_000
  # Ruby turns huge pages off for itself. The ballast and the padding put its code inside one.
  ALLOW_HUGE_PAGES = <<~RUBY
    require "fiddle"
    Fiddle::Function.new(Fiddle::Handle::DEFAULT["prctl"], [:long] * 5, :int).call(41, 0, 0, 0, 0)
    100_000.times { Fiddle.malloc(24) }
  RUBY

  # A probe waits for 17 ms at most, and a busy host can hold the mover up for longer.
  def test_an_exact_count_is_whole_and_one_that_is_not_says_so
    whole = Array.new(3).any? do
      report = record_while_moving
      exits = report.dig("processes", 0, "exits")

      assert_equal EXITS, (exits["total"] || exits["at_least"]) + report.dig("lost", "exits")
      assert_equal report.dig("lost", "exits").zero?, exits["exact"]
      exits["sites"].map { _1.values_at("method", "count") } == [["Cart#total", EXITS]]
    end

    assert whole, "no run had every exit at its site"
  end

  private

  def mover
    @mover ||= File.join(dir, "page_mover").tap do |path|
      system("cc", "-O2", "-o", path, Rigs.workload("page_mover.c"), exception: true)
    end
  end

  def record_while_moving
    ruby = start("env", "MALLOC_TOP_PAD_=#{1 << 25}", any_ruby, "--yjit",
                 "-r", script(ALLOW_HUGE_PAGES),
                 Rigs.workload("known_exits.rb"), "pause", "loop").tap(&:hear)
    heap = File.read("/proc/#{ruby.pid}/maps").match(/^(\h+)-(\h+) .*\[heap\]$/).captures
    moving = start("chrt", "--fifo", 1, mover, ruby.pid, heap)
    report = recording("--exits", "exact", "-p", ruby.pid) { ruby.finish }.json

    assert_operator Integer(moving.hear), :>, 10, "the kernel has moved too few pages"
    report
  end
end
