# frozen_string_literal: true

# Whether `history check` stays quiet over recordings of the unchanged Rails shop at different ages,
# and catches the same load taking twice the CPU time.
#
#   service_history.rb [SECONDS [FOLDER]]      FOLDER gets a copy of the history
require "fileutils"
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"

SECONDS = Integer(ARGV.fetch(0, 8))
# One of each in the mix, and so few that a busy host still answers them in time.
BATCH = Apps::Shop::MIX.size
BATCH_SECONDS = 2
STARTERS = 3
# For each start of the shop: the requests that age it before each of its recordings.
LIVES = [[20, 0, 0, 200, 0, 500, 0, 1000], [1500, 0, 0, 500, 0, 0, 0],
         [0, 0, 100, 0, 400, 0, 1000, 0]].freeze

# While its file exists, each connection spins for as long as it has worked.
DOUBLER = <<~RUBY
  require "puma"
  require "puma/server"
  Puma::Server.prepend(Module.new do
    def thread_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

    def process_client(...)
      start = thread_time
      super
    ensure
      finish = File.exist?("\#{__dir__}/doubled") ? (2 * thread_time) - start : 0
      1000.times { _1 * 3 } while thread_time < finish
    end
  end)
RUBY

def steady_load(shop)
  start = Rigs.now
  BATCH_SECONDS.step(SECONDS, BATCH_SECONDS) do |seconds|
    shop.load(requests: BATCH)
    sleep [start + seconds - Rigs.now, 0].max
  end
end

# Prints a line on the new entry, and gives the verdict.
def record_and_check(shop, history, revision)
  age = shop.answered.values.sum
  _, report = Bench.recording("-p", shop.pid, "--history", history, "--name", "shop",
                              "--revision", revision) { steady_load(shop) }
  verdict, = Open3.capture2e(Bench::RBLOUPE, "history", "check", "--dir", history)
  cpu = 100 * report["processes"].sum { _1["cpu_s"] } / report["duration_s"]
  puts "#{age.to_s.rjust(5)} requests old, #{cpu.round(1)}% of a CPU for " \
       "#{report["duration_s"].round(1)} s: #{verdict}"
  verdict
end

def doubled(shop, folder)
  FileUtils.touch("#{folder}/doubled")
  record_and_check(shop, "#{folder}/history", "doubled")
end

Dir.mktmpdir do |folder|
  File.write("#{folder}/doubler.rb", DOUBLER)
  verdicts = []
  slow = LIVES.map do |life|
    Apps.rails(flags: ["-r", "#{folder}/doubler.rb"]) do |shop|
      life.each do |requests|
        shop.load(requests: requests, seconds: 60)
        verdicts << record_and_check(shop, "#{folder}/history", "r#{verdicts.size + 1}")
      end
      doubled(shop, folder) if life.equal?(LIVES.last)
    end
  end.last
  FileUtils.cp_r("#{folder}/history", ARGV[1]) if ARGV[1]
  judged = verdicts.drop(STARTERS)
  undecided = judged.grep(/: undecided, /).size
  puts "#{judged.grep_v(/: ok, /).size - undecided} alarms and #{undecided} undecided in " \
       "#{judged.size} unchanged runs, after #{STARTERS} to start with"
  puts "Twice the CPU time was #{slow.match?(/^  cpu: /) ? "caught" : "MISSED"}"
end
