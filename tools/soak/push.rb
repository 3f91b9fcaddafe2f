# frozen_string_literal: true

# Runs five `rbloupe serve` at once, whose receivers are down, slow, or answer 429, 413 or 500 the
# whole time, and then mend. Fails if anonymous memory or descriptors grow, or if a sample is
# unaccounted for.
#
#   push.rb [MINUTES]     10 unless given

require_relative "../../tests/e2e/support/push/outage"
require_relative "../bench/support/bench"

class PushSoak
  # Small enough to fill up, as the defaults would in a longer outage.
  OPTIONS = %w[--push-queue 256K --keep 30s].freeze
  # The timeout is ten seconds.
  SLOWNESS = -> { [8, 12].sample }
  COLUMNS = ["server KiB", "tracer KiB", "server fds"].freeze
  # Of the last quarter's mean over the second's.
  MAX_GROWTH = 1.05
  FEW = 3

  def initialize(minutes)
    @seconds = minutes * 60
    @failures = []
  end

  def run
    Bench.running(Rubies.path(Rubies.usual), "--yjit", "-e", Push::Outage::WORKLOAD) do |pid|
      problems = Push::Outage.of_each_kind(pid, OPTIONS, slowness: SLOWNESS) { soak(_1) }
      @failures.concat(problems)
    end
    puts(@failures.empty? ? "passed" : @failures.map { "FAILED: #{_1}" })
    @failures.empty?
  end

  private

  def soak(outages)
    deadline = Rigs.now + @seconds
    readings = []
    readings << outages.map { read(_1) }.tap { sleep 2 } while Rigs.now < deadline
    outages.zip(readings.transpose) { |outage, rows| judge(outage, rows) }
    outages.each(&:mend).each do |outage|
      Rigs.wait_for("the queue to empty", seconds: 120) do
        outage.serving.metric("push_queue_bytes").zero? && outage.delivering?
      end
      puts "#{outage.fault}, mended: #{outage.accounts}"
    end
  end

  def read(outage)
    began = Rigs.now
    outage.accounts
    answer_ms = ((Rigs.now - began) * 1000).round
    pids = [outage.serving.server_pid, outage.serving.pid]
    [*pids.map { File.read("/proc/#{_1}/status")[/^RssAnon:\s*(\d+)/, 1].to_i },
     Dir.children("/proc/#{pids.first}/fd").size, answer_ms]
  end

  def judge(outage, rows)
    *kept, answers = rows.transpose
    puts "#{outage.fault}: #{outage.accounts}; /metrics took #{Bench.spread(answers, 0)} ms"
    COLUMNS.zip(kept) do |name, values|
      means = values.each_slice(values.size.fdiv(4).ceil).map { _1.sum / _1.size }
      puts "  #{name} by quarter: #{means.join(", ")}"
      @failures << "#{outage.fault}: #{name} grew" if means.last > (means[1] * MAX_GROWTH) + FEW
    end
    @failures << "#{outage.fault}: nothing was dropped" unless outage.dropping?
    lost = outage.serving.metric("lost_parts_total")
    @failures << "#{outage.fault}: parts were lost" unless lost.zero?
  end
end

exit PushSoak.new(Integer(ARGV.shift || 10)).run
