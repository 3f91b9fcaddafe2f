# frozen_string_literal: true

# With thousands of Rubies: how long rbloupe takes to stop, and how long another program's forks
# stall while it starts, runs and stops.
#
#   crowd.rb [ROUNDS [RUBIES [OPTION...]]]
require_relative "support/bench"

ROUNDS = Integer(ARGV.fetch(0, 3))
RUBIES = Integer(ARGV.fetch(1, 2000))
SECONDS = 10

# It is static. With the Rubies' libc, it would wait whenever the kernel ages that file's pages.
def forker
  folder = Dir.mktmpdir("rbloupe-crowd").tap { |dir| at_exit { FileUtils.rm_rf(dir) } }
  path = File.join(folder, "fork_timer")
  system("cc", "-O2", "-static", "-o", path, Rigs.workload("fork_timer.c"), exception: true)
  path
end

def round(longest_fork)
  longest_fork.call
  sleep SECONDS
  figures = { untraced: longest_fork.call }
  _, report = Bench.recording(*ARGV.drop(2)) do |recorder|
    figures[:starting] = longest_fork.call
    sleep SECONDS
    figures[:running] = longest_fork.call
    figures[:stop] = Bench.growth(-> { [Rigs.now] }) { Bench.signal("INT", recorder.waiter) }.first
    figures[:stopping] = longest_fork.call
  end
  raise "Rubies were missed" if report["processes"].size < RUBIES

  figures
end

rounds = Bench.running(Rubies.path("3.4.8"), "--yjit", Rigs.workload("idle_forks.rb"),
                       RUBIES) do |_, input, output|
  # It goes before the Rubies, so that it waits for locks more than for a CPU.
  Bench.running(%w[nice -n -20], forker) do |_, asking, answers|
    Array.new(ROUNDS) { round(-> { asking.puts || Float(answers.gets) }) }
  end
ensure
  input.close.then { output.read }
end
columns = { stop: "To stop", untraced: "Longest stall, untraced", starting: "While it starts",
            running: "While it runs", stopping: "While it stops" }
Bench.table(columns.values.map { "#{_1}, ms" },
            [columns.keys.map { |key| Bench.spread(rounds.map { _1[key] * 1000 }) }])
