# frozen_string_literal: true

# Runs `rbloupe serve` beside Rails under load and 20 short-lived Rubies and forks a second, while
# it is scraped. Fails if its memory or descriptors grow, or if any request fails.
#
#   serve.rb [MINUTES [OPTION...]]     20 minutes unless given; the options are serve's

require_relative "../../tests/e2e/support/apps"
require_relative "../../tests/e2e/support/serving"

class ServeSoak
  # Half are forks, and half are new Rubies. Each has a stack that no other has.
  CHURN = <<~'RUBY'
    job = ->(turn) { "def job_#{turn} = 30_000.times { _1.to_s }; job_#{turn}" }
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    0.step do |turn|
      left = start + (turn / 20.0) - Process.clock_gettime(Process::CLOCK_MONOTONIC)
      break print(turn) if $stdin.wait_readable([left, 0].max)

      ruby = [ARGV[0], "--disable-gems", "--yjit", "-e", job[turn]]
      Process.detach(turn.even? ? fork { eval(job[turn]) } : spawn(*ruby))
    end
  RUBY
  SCRAPES = { "/healthz" => 5, "/metrics" => 5, "/debug/pprof/profile?seconds=14" => 15,
              "/report.json?seconds=60" => 60, "/report.html" => 240,
              "/recording.rbl" => 300 }.freeze
  COLUMNS = ["tracer KiB", "server KiB", "tracer fds", "server fds", "dir KiB"].freeze
  DIR_KIB = 4096
  # Of the last quarter's mean over the third's. Until half-time the server's history fills up.
  MAX_GROWTH = 1.05
  FEW = 5

  def initialize(minutes, options)
    @seconds = minutes * 60
    @options = ["--dir-size", "#{DIR_KIB}K", "--keep", (@seconds / 2) - 60, *options]
    @answered = Hash.new(0)
    @failures = []
  end

  def run
    Dir.mktmpdir("rbloupe-soak") do |dir|
      Apps.rails do |shop|
        Serving.run("--dir", dir, @options) do |serving|
          @deadline = Rigs.now + @seconds
          soak(serving, shop, dir)
        end
      end
    end
    puts(@failures.empty? ? "passed" : @failures.tally.map { |text, n| "FAILED (#{n}): #{text}" })
    @failures.empty?
  end

  private

  def soak(serving, shop, dir)
    ruby = Rubies.path(Rubies.usual)
    churn = IO.popen([ruby, "--yjit", "-e", CHURN, ruby], "r+")
    clients = SCRAPES.map { |path, period| every(period, path) { serving.body(path) && 1 } }
    clients << every(0, "Rails") { shop.load(requests: 200, clients: 2) }
    readings = watch(serving, dir)
    churn.close_write
    @answered["short-lived Rubies and forks"] = Integer(churn.read)
    clients.each(&:join)
    judge(readings)
    summarise(serving)
  end

  def every(period, name)
    Thread.new do
      while (began = Rigs.now) < @deadline
        begin
          yield.then { @answered[name] += _1 }
        rescue StandardError => e
          @failures << "#{name}: #{e.message[0, 200]}"
        end
        sleep [[began + period, @deadline].min - Rigs.now, 0].max
      end
    end
  end

  def watch(serving, dir)
    pids = [serving.pid, serving.server_pid]
    puts ["minute", *COLUMNS].map { _1.rjust(11) }.join
    Array.new(@seconds / 2) do |turn|
      sleep [@deadline - @seconds + (2 * (turn + 1)) - Rigs.now, 0].max
      read(pids, dir).tap do |row|
        puts [(turn + 1) / 30, *row].map { _1.to_s.rjust(11) }.join if (turn % 30) == 29
      end
    end
  end

  def read(pids, dir)
    [*pids.map { File.read("/proc/#{_1}/status")[/^VmRSS:\s*(\d+)/, 1].to_i },
     *pids.map { Dir.children("/proc/#{_1}/fd").size },
     Dir["#{dir}/*"].sum { File.size?(_1).to_i } / 1024]
  end

  def judge(readings)
    *kept, sizes = readings.transpose
    COLUMNS.zip(kept).first(kept.size).each do |name, values|
      third, last = values.each_slice(values.size.fdiv(4).ceil).map { _1.sum / _1.size }.last(2)
      puts "#{name}: #{third} in the third quarter, #{last} in the last, #{values.max} at most"
      @failures << "#{name} grew" if last > (third * MAX_GROWTH) + FEW
    end
    @failures << "the folder passed its size" if sizes.max > DIR_KIB
  end

  def summarise(serving)
    @answered.each { |name, count| puts "#{count} × #{name}" }
    puts serving.body("/metrics").lines.grep(/^rbloupe_(own|lost|samples|incomplete)/), serving.log
    lost = %w[lost_total lost_parts_total].sum { serving.metric(_1) }
    @failures << "data was lost" if lost.positive?
  end
end

$stdout.sync = true
exit ServeSoak.new(Integer(ARGV.shift || 20), ARGV).run
