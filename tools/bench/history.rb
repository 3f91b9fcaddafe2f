# frozen_string_literal: true

# Whether `history check` stays quiet over unchanged runs of RuboCop, and what a year of entries
# like theirs costs for many names.
#
#   history.rb [RUNS [NAMES]]
require "date"
require "fileutils"
require "json"
require "open3"
require "tmpdir"
require_relative "../../tests/e2e/support/apps"

RBLOUPE = File.join(Rigs::CHECKOUT, "build/rbloupe")
RUNS = Integer(ARGV.fetch(0, 20)) + 3
NAMES = Integer(ARGV.fetch(1, 50))

def day(back) = (Date.today - back).strftime("%Y%m%d")

def history(dir, *words) = Open3.capture2e(RBLOUPE, "history", *words, "--dir", dir)

def megabytes(dir) = Integer(`du -sk #{dir}`[/\d+/]) * 1024 / 1_000_000

# Gives each run's entry and exit report.
def unchanged_runs(dir)
  alarms = RUNS.downto(1).count do |back|
    Open3.capture2e(RBLOUPE, "record", "--full-stats", "--raw-file", "#{dir}.rbl",
                    "-o", "#{dir}.txt", "--history", dir, "--name", "rubocop",
                    "--date", day(back), "--", *Apps.rubocop(files: %w[shellwords.rb]))
    text, status = history(dir, "check")
    puts text unless status.success?
    !status.success?
  end
  puts "#{alarms} alarms in #{RUNS - 3} unchanged runs, after 3 to start with"
  File.readlines("#{dir}/yjit-stats/rubocop.yml").map do |line|
    [line[/\{.*/], File.read("#{dir}/exit-reports/#{line[/\d+/]}/rubocop_yjit.txt")]
  end
end

# A month's reports are all different, as far as there were runs.
def fill_year(dir, runs)
  FileUtils.mkdir_p(["#{dir}/yjit-stats", *(0..364).map { "#{dir}/exit-reports/#{day(_1)}" }])
  NAMES.times do |name|
    lines = 364.downto(0).map do |back|
      entry, report = runs[(back + name) % runs.size]
      File.write("#{dir}/exit-reports/#{day(back)}/bench#{name}_yjit.txt", report)
      "#{day(back)}: #{entry}\n"
    end
    File.write("#{dir}/yjit-stats/bench#{name}.yml", lines.join)
  end
end

Dir.mktmpdir do |folder|
  fill_year(year = "#{folder}/year", unchanged_runs("#{folder}/runs"))
  puts "A year of #{NAMES} names: #{megabytes(year)} MB on disk before `prune`"
  history(year, "prune")
  seconds = Array.new(3) do
    started = Rigs.now
    history(year, "dashboard").last.success? || abort("the dashboard failed")
    (Rigs.now - started).round(2)
  end
  puts "  #{megabytes(year)} MB after it, with the dashboard, which took #{seconds.join(", ")} s"
end
