# frozen_string_literal: true

# The size of ten minutes of Rails at 99 Hz, and how long `report` takes on it. It fails if either
# misses its target.
#
#   recording.rb [SECONDS [FILE]]       FILE keeps the recording
require "json"
require "open3"
require "tmpdir"
require_relative "../../tests/e2e/support/apps"

RBLOUPE = ENV.fetch("RBLOUPE", File.join(Rigs::CHECKOUT, "build/rbloupe"))
SECONDS = Float(ARGV.fetch(0, 600))
MAX_BYTES = 5_000_000
MAX_REPORT_SECONDS = 1
RUNS = 5

# One client that never pauses keeps most of one core busy.
def record(path)
  Apps.rails do |shop|
    command = [RBLOUPE, "record", "--silent", "--raw-file", path, "--format", "json",
               "-o", File::NULL, "--pid", shop.pid.to_s]
    Open3.popen3(*command) do |_, _, messages, waiter|
      warn messages.gets
      shop.load(requests: 100_000_000, seconds: SECONDS, clients: 1)
    ensure
      Process.kill("INT", waiter.pid)
      $stderr.print messages.read
    end
  end
end

# The median of a few runs.
def time(*words)
  runs = Array.new(RUNS) do
    start = Rigs.now
    system(RBLOUPE, *words, out: File::NULL, exception: true)
    Rigs.now - start
  end
  runs.sort[RUNS / 2]
end

def row(name, figure, met = nil)
  puts format("%-32<name>s %12<figure>s  %<verdict>s",
              name: name, figure: figure, verdict: { true => "met", false => "MISSED" }[met]).rstrip
  met
end

def seconds(time) = format("%.3f s", time)

def measure(path)
  json = JSON.parse(Open3.capture2(RBLOUPE, "report", path, "--format", "json").first)
  row("duration", seconds(json["duration_s"]))
  row("samples", json["processes"].sum { _1["samples"] })
  small = row("size (under 5 MB)", format("%.2f MB", File.size(path) / 1e6),
              File.size(path) < MAX_BYTES)
  summary = time("report", path)
  quick = row("report (under 1 s)", seconds(summary), summary < MAX_REPORT_SECONDS)
  %w[json exits flamegraph collapsed].each do |name|
    row("report --format #{name}", seconds(time("report", path, "--format", name)))
  end
  row("replay --compare", seconds(time("replay", "--compare", path)))
  small && quick
end

Dir.mktmpdir do |folder|
  path = ARGV.fetch(1, File.join(folder, "rails.rbl"))
  row("requests", record(path))
  exit measure(path)
end
