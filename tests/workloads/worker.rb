# frozen_string_literal: true

# Says "ready" and its pid, then works for a moment at each line that it reads, and says "done".
# With the argument "forever" it works without being asked.
module Worker
  def self.cpu_time = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

  def self.work(seconds = 0.15)
    stop = cpu_time + seconds
    200.times.map(&:to_s) while cpu_time < stop
  end

  def self.serve
    $stdout.sync = true
    puts "ready #{Process.pid}"
    work while ARGV.include?("forever")
    while $stdin.gets
      work
      puts "done"
    end
  end
end

Worker.serve if $PROGRAM_NAME == __FILE__
