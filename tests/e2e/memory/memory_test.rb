# frozen_string_literal: true

require_relative "../support/serving"
require_relative "../support/tracing"

# Resident memory and the GC's counters, against Ruby's and the kernel's own answers.
class MemoryTest < TracingTest
  RUBIES = [*Rubies::SERIES.grep(/\A(3\.[1-9]|4)/), *Rubies::OTHER_PATCHES, *Rubies::STRIPPED,
            *Rubies::BUILT, Rubies::DEBIAN_3_4, "debian12", "debian13", "static", "musl"].freeze

  # Each turn, it churns and takes GC.stat. It prints that only once it has waited.
  CHURN = <<~'RUBY'
    kept = []
    stat = GC.stat
    line = String.new(capacity: 100)
    ready = "ready\n"
    loop do
      200_000.times { |i| (i % 10).zero? ? kept << "kept #{i}" : "x" * (i % 700) }
      GC.start
      GC.start(full_mark: false)
      777.times { Object.new }
      $stdout.syswrite(ready)
      GC.stat(stat)
      $stdin.sysread(1, line)
      $stdout.syswrite("#{stat.to_a.join(" ")}\n")
    end
  RUBY

  RUBIES.each do |name|
    define_method("test_the_counters_equal_gc_stat_on_#{name}") do
      process = start_churn(name)
      before = resident = nil
      result = recording("-p", process.pid) do
        before = next_turn(process)
        resident = File.read("/proc/#{process.pid}/status")[/^VmRSS:\s*(\d+)/, 1].to_i * 1024
      end
      after = next_turn(process)
      gc, change, memory = result.process.values_at("gc", "gc_change", "memory")

      assert_equal after, gc
      assert_equal after.to_h { |key, value| [key, value - before[key]] }, change
      assert_in_delta resident, memory["resident_bytes"], resident / 50
      assert_includes (after["heap_available_slots"] * 40)..resident, memory["heap_bytes"]
    end
  end

  def test_serve_counts_across_its_parts_and_top_shows_memory
    process = start_churn(Rubies.usual)
    # A process with no sample in a second is read only later, and a turn is short.
    Serving.run("-p", process.pid, "--rotate", "2s", "--rate", 999) do |serving|
      first = Array.new(3) { next_turn(process).tap { serving.settle } }.first
      shown = [serving.metric("allocated_objects_total"),
               serving.metric("gcs_total", kind: "major")]
      live = serving.metric("heap_live_objects")
      last = next_turn(process)

      assert_equal(%w[total_allocated_objects major_gc_count].map { last[_1] - first[_1] }, shown)
      assert_equal last["heap_live_slots"], live
    end
    assert_match(/RESIDENT.*\n.* \d+\.\d MiB/, rbloupe("top", "-n", 1, "-p", process.pid).first)
  end

  slow_test
  def test_a_leak_of_objects_and_one_of_bytes_are_findings
    process = start(any_ruby, "--disable-gems", "-e", <<~RUBY).tap(&:hear)
      kept = []
      sleep 20
      $stdout.syswrite("ready\n")
      loop { kept << Array.new(10_000) { Object.new } << ("x" * 3_000_000); GC.start; sleep 0.2 }
    RUBY
    findings = record("-d", 9, "--rate", 999, "-p", process.pid).json["findings"]

    assert_equal(%w[native_growth heap_growth], findings.map { _1["kind"] }.grep(/growth/))
  end

  private

  def start_churn(name)
    start(Rubies.command(name), "--disable-gems", "-e", CHURN).tap do |process|
      process.hear
      next_turn(process)
    end
  end

  # Gives the counters of the turn before, once this one waits.
  def next_turn(process)
    process.say
    stat = process.hear.split.each_slice(2).to_h.transform_values { Integer(_1) }
    process.hear
    Rigs.wait_for("it to wait") { File.read("/proc/#{process.pid}/stat").include?(") S ") }
    stat
  end
end
