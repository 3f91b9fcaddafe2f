# frozen_string_literal: true

# What `rbloupe heap` takes for an idle process with one million objects, and with ten million.
#
#   heap.rb [ROUNDS]
require_relative "support/bench"

ROUNDS = Integer(ARGV.fetch(0, 5))
FILL = <<~'RUBY'
  Item = Struct.new(:name)
  kept = Array.new(Integer(ARGV[0]) / 2) { Item.new(+"name") }
  $stdout.syswrite("ready\n")
  $stdin.read if kept
RUBY

def read_heap(pid)
  start = Rigs.now
  report = IO.popen(["/usr/bin/time", "-f", "%M", Bench::RBLOUPE, "heap", "-p", pid.to_s],
                    err: %i[child out], &:readlines)
  raise report.join unless report.any?(/ Item$/)

  [Rigs.now - start, Float(report.last) / 1024]
end

rows = [1_000_000, 10_000_000].map do |objects|
  IO.popen([Rubies.path(Rubies.usual), "-e", FILL, objects.to_s], "r+") do |process|
    process.gets
    seconds, sizes = Array.new(ROUNDS) { read_heap(process.pid) }.transpose
    [objects.to_s, Bench.spread(seconds, 2), Bench.spread(sizes)]
  end
end
Bench.table(["Objects", "Seconds", "MiB resident"], rows)
