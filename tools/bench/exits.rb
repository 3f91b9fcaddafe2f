# frozen_string_literal: true

# What --exits auto costs, and how near its figures come to the truth.
#
#   exits.rb [SECONDS]
#
# A cost of 1% is below the noise of timing a run, so it is measured by sampling instead: as the
# share of the process's samples that land in a probe's trap, which rbloupe's accounting has no
# part in.
require "json"
require "open3"
require "tmpdir"
require_relative "../../tests/e2e/support/apps"

RBLOUPE = File.join(Rigs::CHECKOUT, "build/rbloupe")
SECONDS = Float(ARGV.fetch(0, 20))
IN_PROBE = /\[uprobe\]|asm_exc_int3|asm_exc_debug/
ROW = "%-26<name>s %8<sampled>s %9<charged>s %8<windows>s %9<overruns>s " \
      "%9<coverage>s %36<figure>s %12<truth>s"

def report(path, format) = Open3.capture2(RBLOUPE, "report", path, "--format", format).first

def record(path, pids)
  command = [RBLOUPE, "record", "--native", "--rate", "1999", "--budget", "1", "--silent",
             "--raw-file", path, "-o", File::NULL, "--format", "json", "--pid", pids.join(",")]
  Open3.popen3(*command) do |_, _, messages, waiter|
    messages.gets
    yield
  ensure
    Process.kill("INT", waiter.pid)
  end
end

def share_in_probes(path)
  counts = report(path, "collapsed").lines.partition { _1.match?(IN_PROBE) }
                                    .map { |lines| lines.sum { Integer(_1[/\d+$/]) } }
  counts.first.fdiv(counts.last)
end

def percent(share) = format("%.2f%%", 100 * share)

def figure(exits)
  return "exactly #{exits["total"]}" if exits["exact"]

  "#{exits["total"] || "no total"} (#{exits["interval"]&.join(" to ")})"
end

def print_row(name, sampled, exits, truth)
  probes = exits.fetch("probes")
  puts format(ROW, name: name, sampled: percent(sampled), truth: truth, figure: figure(exits),
                   charged: percent(probes["cost_s"] / probes["process_cpu_s"]),
                   coverage: percent(exits["coverage"]),
                   **probes.slice("windows", "overruns").transform_keys(&:to_sym))
  puts "  (#{exits["reason"]})" unless exits["total"]
end

# The block makes the load, and gives the true count if the VM does not keep it.
def measure(name, pids)
  Dir.mktmpdir do |folder|
    truth = nil
    record(path = File.join(folder, "bench.rbl"), pids) { truth = yield }
    sampled = share_in_probes(path)
    JSON.parse(report(path, "json"))["processes"].each do |process|
      print_row(name, sampled, process["exits"],
                truth || process.dig("stats_change", "side_exit_count") || "n/a")
    end
  end
end

def script(name, *arguments, quiet_seconds: 0)
  command = [Rubies.path("3.4.8"), "--yjit", Rigs.workload("worst_case.rb"), *arguments.map(&:to_s)]
  Open3.popen2(*command) do |input, output, waiter|
    output.gets
    measure(name, [waiter.pid]) do
      sleep quiet_seconds
      input.puts SECONDS
      output.gets.chomp
    end
  end
end

def rails(name, flags)
  Apps.rails(flags: flags, workers: 1) do |shop|
    shop.load(requests: 3000, seconds: 60)
    measure(name, shop.workers) { shop.load(requests: 1_000_000, seconds: SECONDS) && nil }
  end
end

puts format(ROW, name: "workload", sampled: "sampled", charged: "charged", windows: "windows",
                 overruns: "overruns", coverage: "coverage", figure: "side exits", truth: "truth")
script("worst case, after a pause", 0, quiet_seconds: 1)
script("an exit every 100 us", 200_000)
script("bursts of 20,000 exits", 0, 0.25)
rails("Rails", [])
rails("Rails with --yjit-stats", ["--yjit-stats=quiet"])
