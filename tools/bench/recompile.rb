# frozen_string_literal: true

# How many of RuboCop's compiled methods compile again as recorded, and what recording them costs.
#
#   recompile.rb [RUBY JIT]...     for example: 4.0.6 --zjit
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"

HOTTEST = 100
BUILDS = [%w[3.4.8 --yjit], %w[4.0.6 --yjit], %w[4.0.6 --zjit]].freeze
CPU_AT_EXIT = "at_exit { $stderr.puts Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) }"

# Gives RuboCop's CPU time.
def record(folder, ruby, jit, *options)
  File.write(hook = "#{folder}/cpu.rb", CPU_AT_EXIT)
  command = Apps.rubocop(ruby: ruby, flags: ["-r", hook]).map { _1 == "--yjit" ? jit : _1 }
  _, said, = Open3.capture3(Bench::RBLOUPE, "record", "--exits", "off", *options, "--silent",
                            "--raw-file", "#{folder}/bench.rbl", "-o", "#{folder}/bench.collapsed",
                            "--format", "collapsed", "--", *command)
  Float(said.lines.last)
end

# Labels by the samples whose innermost Ruby frame is theirs, the most first.
def by_heat(folder)
  heat = Hash.new(0)
  File.foreach("#{folder}/bench.collapsed") do |line|
    frames, _, count = line.rpartition(" ")
    frame = frames.split(";").grep_v(/\A\[|\[c function\]/).last
    heat[frame[/.*(?= - )/]] += Integer(count) if frame
  end
  heat.keys.sort_by { -heat[_1] }
end

# Blocks of one method share a label, which matches only if they all do.
def replay(folder, ruby)
  text = IO.popen([Bench::RBLOUPE, "replay", "--recompile", "--ruby", Rubies.path(ruby),
                   "#{folder}/bench.rbl"], &:read)
  puts text[/^What diverged.*?\n\n/m]
  text.scan(/^  (matches|differs|not replayed) +([\d,]+) .*\S  +(\S.*)$/)
end

def measure(folder, ruby, jit)
  plain = record(folder, ruby, jit)
  kept = record(folder, ruby, jit, "--compiles", "*", "--for-replay")
  began = Rigs.now
  rows = replay(folder, ruby)
  matches = rows.group_by(&:last).transform_values { |all| all.all? { _1.first == "matches" } }
  hottest = (by_heat(folder) & matches.keys).first(HOTTEST)
  ["#{ruby} #{jit}", "#{hottest.count { matches[_1] }} of #{hottest.size}",
   "#{rows.count { _1.first == "matches" }} of #{rows.size}", rows.sum { _1[1].delete(",").to_i },
   (File.size("#{folder}/bench.rbl") / 1e6).round(1), (kept / plain).round(1),
   (Rigs.now - began).round]
end

builds = ARGV.empty? ? BUILDS : ARGV.each_slice(2)
rows = builds.map { |ruby, jit| Dir.mktmpdir { measure(_1, ruby, jit) } }
Bench.table(["Ruby", "Hottest that match", "All that match", "Compilations", "Recording, MB",
             "CPU time while recorded, times", "Replay, s"], rows)
