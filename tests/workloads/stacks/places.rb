# frozen_string_literal: true

# Spends about half a second of CPU time in the place that ARGV[0] names. It starts at a line on its
# input, then prints what Ruby itself measured, in milliseconds, and ends when its input does.
require_relative "probe"

def cpu_ms = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :float_millisecond)

def measures
  compile_ns = RubyVM::YJIT.enabled? ? RubyVM::YJIT.runtime_stats[:compile_time_ns] : 0
  [cpu_ms, *GC.stat.values_at(:time, :marking_time, :sweeping_time), compile_ns / 1e6]
end

TEXT = "abcdefgh" * 100_000
BUFFER = +""
ZEROS = File.open("/dev/zero")
KEPT = Array.new(100_000) { |number| number.to_s * 2 }
BRANCHES = Array.new(60) { |number| "sum += number.odd? ? #{number} : sum / 3" }.join("\n")

def work_ruby = Probe.spin
def work_native = TEXT.count("a-c")
def work_kernel = ZEROS.sysread(4_000_000, BUFFER)
def work_compact = GC.compact

def work_gc
  20_000.times { |number| KEPT[number * 5] = "x" * 100 }
  GC.start
  100.times { Probe.spin }
end

def work_compile
  eval("def fresh(number, sum = 0)\n#{BRANCHES}\nend")
  4.times { |number| fresh(number) }
end

def seventy = Probe.spin
def thirty = Probe.spin

# In a fixed order, these could keep step with a timer for as long as the whole run.
def work_split = (0...10).to_a.shuffle.each { _1 < 7 ? seventy : thirty }

$stdout.sync = true
puts "ready"
$stdin.gets
before = measures
send("work_#{ARGV.fetch(0)}") while cpu_ms < before.first + 500
puts measures.zip(before).map { |after, first| after - first }.join(" ")
$stdin.read
