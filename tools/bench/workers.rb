# frozen_string_literal: true

# What it costs to follow hundreds of mostly idle forked workers.
#
#   workers.rb [ROUNDS]
#
# Memory is that of rbloupe's two processes, with the libraries that they map, and of its BPF maps.
require_relative "support/bench"

ROUNDS = Integer(ARGV.fetch(0, 3))
WORKERS = [100, 300, 1000].freeze
SECONDS = 20
MB = 1e6

# What the two share counts once, and so do the maps that they have mapped.
def resident_bytes(recorder)
  [recorder.pid, recorder.keeper].sum do |pid|
    File.read("/proc/#{pid}/smaps").split(/^(?=\h+-\h+ )/).grep_v(/bpf-map/).sum do |mapping|
      1024 * mapping[pid == recorder.pid ? /^Rss: +(\d+)/ : /^Private_Dirty: +(\d+)/, 1].to_i
    end
  end
end

def follow(workers)
  (seconds, user, bpf, resident, maps), report = Bench.recording do |recorder|
    sleep 3
    read = -> { [Rigs.now, recorder.user_seconds, recorder.bpf_seconds] }
    [*Bench.growth(read) { sleep SECONDS }, resident_bytes(recorder), recorder.map_bytes]
  end
  raise "workers were missed" if report["processes"].size < workers

  traps = report.dig("tracer", "trap_cpu_s") / report["duration_s"]
  { percent: 100 * (((user + bpf) / seconds) + traps), maps: maps / MB, resident: resident / MB,
    peak: report.dig("tracer", "max_rss_bytes") / MB, lost: report["lost"].values.sum }
end

def with_workers(count)
  Bench.running(Rubies.path("3.4.8"), "--yjit", Rigs.workload("idle_forks.rb"), count) do |_, i, o|
    yield.tap { i.close.then { o.read } }
  end
end

rounds = Array.new(ROUNDS) do
  WORKERS.to_h { |count| [count, with_workers(count) { follow(count) }] }
end
rows = WORKERS.map do |count|
  column = ->(key) { rounds.map { _1[count][key] } }
  [count, Bench.spread(column[:percent], 2), Bench.spread(column[:resident], 0),
   column[:peak].max.round, column[:maps].max.round, column[:lost].sum]
end
Bench.table(["Workers", "% of one core", "Resident, MB", "At its peak, MB", "BPF maps, MB", "Lost"],
            rows)
