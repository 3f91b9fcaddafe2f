# frozen_string_literal: true

require "json"
require "open3"
require "tmpdir"
require_relative "../../../tests/e2e/support/rubies"

# What the benchmarks of cost share: the kernel's clocks, and figures with their spread.
module Bench
  RBLOUPE = ENV.fetch("RBLOUPE", File.join(Rigs::CHECKOUT, "build/rbloupe"))

  # A running `rbloupe record`.
  Recorder = Struct.new(:waiter, :path) do
    def pid = waiter.pid

    def descriptors
      Dir["/proc/#{pid}/fdinfo/*"].filter_map do |file|
        File.read(file).scan(/^(\w+):\t(\d+)$/).to_h.transform_values(&:to_i)
      rescue Errno::ENOENT
        nil # It has just been closed.
      end
    end

    def programs = descriptors.select { _1["prog_type"] }.uniq { _1["prog_id"] }

    def keeper = Integer(File.read("/proc/#{pid}/task/#{pid}/children").split.last)

    def user_seconds = Bench.cpu_seconds(pid) + Bench.cpu_seconds(keeper)

    # By the kernel's own statistics, which run from the first call.
    def bpf_seconds = Bench.time_bpf.then { programs.sum { _1["run_time_ns"] } / 1e9 }

    def maps = descriptors.select { _1["map_type"] }.uniq { _1["map_id"] }

    def map_bytes = maps.sum { _1["memlock"] }

    def report = JSON.parse(IO.popen([RBLOUPE, "report", path, "--format", "json"], &:read))
  end

  module_function

  # User and system time of all its threads: this is what clock_getcpuclockid(3) computes.
  def cpu_seconds(pid) = Process.clock_gettime((~pid << 3) | 2)

  # Has the kernel time every BPF program until this process ends, which slows them a little.
  def time_bpf
    enable_stats = 32
    @time_bpf ||= syscall(321, enable_stats, ["\0" * 4].pack("P").unpack1("Q"), 4)
  end

  # How much each of the readings that `read` gives has grown over the block.
  def growth(read)
    before = read.call
    yield
    read.call.zip(before).map { |now, earlier| now - earlier }
  end

  # Yields a Recorder while tracing is live, and gives the block's value and the JSON report.
  # `keep` is a path for the recording.
  def recording(*options, keep: nil)
    Dir.mktmpdir("rbloupe-bench") do |folder|
      path = keep || File.join(folder, "bench.rbl")
      command = [RBLOUPE, "record", "--silent", "--raw-file", path, "-o", File::NULL,
                 "--format", "json", *options.map(&:to_s)]
      Open3.popen3(*command) do |_, _, messages, waiter|
        Rigs.read_until_live(messages)
        recorder = Recorder.new(waiter, path)
        [interrupting(waiter) { yield recorder }, recorder.report]
      end
    end
  end

  def interrupting(waiter)
    yield
  ensure
    signal("INT", waiter)
  end

  # Sends a signal to a child, and waits for its end.
  def signal(name, waiter)
    Process.kill(name, waiter.pid) if waiter.alive?
  rescue Errno::ESRCH
    nil # It has just ended by itself.
  ensure
    waiter.join
  end

  # Yields the pid, input and output of a program that has said that it is ready.
  def running(*command)
    Open3.popen2(*command.flatten.map(&:to_s)) do |input, output, waiter|
      output.gets
      yield waiter.pid, input, output
    ensure
      signal("KILL", waiter)
    end
  end

  def rbspy = File.join(Rigs.folder("rbspy"), "bin/rbspy")

  def median(values) = values.sort.then { (_1[(_1.size - 1) / 2] + _1[_1.size / 2]) / 2.0 }

  # "12.3 (11.9 to 14.0)": the median and the range.
  def spread(values, digits = 1)
    middle, least, most = [median(values), *values.minmax].map { format("%.#{digits}f", _1) }
    "#{middle} (#{least} to #{most})"
  end

  def table(heading, rows)
    puts "", *[heading, heading.map { "---" }, *rows].map { "| #{_1.join(" | ")} |" }
  end
end

$stdout.sync = true
