# frozen_string_literal: true

# How long `rbloupe record` takes to its first sample, and from Ctrl-C to its finished HTML report,
# on a host with one busy Rails worker.
#
#   delays.rb [ROUNDS]
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"

ROUNDS = Integer(ARGV.fetch(0, 5))
SECONDS = 10

# It says "Recording" once it is sampling, and the first sample falls within the next 1/99 s.
def delays(folder)
  began = Rigs.now
  Open3.popen3(Bench::RBLOUPE, "record", chdir: folder) do |_, summary, messages, waiter|
    messages.gets.then { raise "rbloupe failed: #{_1}" unless _1&.start_with?("Recording") }
    start = Rigs.now - began + (1.0 / 99)
    cpu = Bench.cpu_seconds(waiter.pid)
    yield
    stop, = Bench.growth(-> { [Rigs.now] }) do
      Process.kill("INT", waiter.pid)
      raise "no report" unless summary.read && waiter.value.success? && Dir["#{folder}/*.html"].any?
    end
    [start, cpu, stop]
  end
end

Apps.rails(workers: 1) do |shop|
  rounds = Array.new(ROUNDS) do
    Dir.mktmpdir { |folder| delays(folder) { shop.load(requests: 1_000_000, seconds: SECONDS) } }
  end
  Bench.table(["To the first sample, s", "CPU time until then, s", "From Ctrl-C to its exit, s"],
              [rounds.transpose.map { Bench.spread(_1, 2) }])
end
