# frozen_string_literal: true

require "fileutils"
require "io/wait"
require "json"
require "minitest/autorun"
require "open3"
require "tmpdir"
require_relative "suite"

# A recording that a test has made, read back through `rbloupe report`.
Recording = Struct.new(:path, :stdout, :stderr, :status) do
  def report(*options)
    text, errors, status = Open3.capture3(TracingTest::RBLOUPE, "report", path, *options)
    raise "report failed: #{errors}" unless status.success?

    text.force_encoding(Encoding::UTF_8)
  end

  def json = @json ||= JSON.parse(report("--format", "json"))

  def processes = json.fetch("processes")

  # A child of the test is a fork of this Ruby first, and shows as one if it is slow to execute.
  def with_pid(pid)
    found = processes.select { |process| process["pid"] == pid }
    found.size > 1 && found.first["ruby"] == RUBY_VERSION ? found.drop(1) : found
  end

  # The process with this pid, or else the only one.
  def process(pid = nil)
    found = pid ? with_pid(pid) : processes
    raise "expected one process, and found #{found.size}" unless found.size == 1

    found.first
  end

  # Counts by stack, each an array of frame texts with the root first.
  def stacks(*options)
    options += %w[--group-by none] unless options.include?("--group-by")
    report("--format", "collapsed", *options).lines.to_h do |line|
      frames, _, count = line.chomp.rpartition(" ")
      [frames.split(";"), Integer(count)]
    end
  end

  # The frames of the commonest stack of exits, and how many exits it has.
  def commonest_exit
    frames, count = stacks("--source", "exits").max_by(&:last)
    [frames.map { _1.split(" - ").first }, count]
  end

  # How many samples have a frame that matches.
  def samples_in(pattern, *options)
    stacks(*options).sum { |frames, count| frames.grep(pattern).empty? ? 0 : count }
  end
end

# The base of the tests that trace real Rubies. It ends the processes that a test has started.
class TracingTest < Minitest::Test
  RBLOUPE = ENV.fetch("RBLOUPE", File.join(Rigs::CHECKOUT, "build/rbloupe"))
  PPOLL = RUBY_PLATFORM.start_with?("aarch64") ? 73 : 271

  # A process that the test talks to by lines.
  Started = Struct.new(:pid, :input, :output, :waiter) do
    def say(line = "") = input.puts(line)

    def hear
      raise "pid #{pid} said nothing" unless output.wait_readable(60)

      (output.gets or raise "pid #{pid} has ended").chomp
    end

    def finish
      input.close
      waiter.value
    end
  end

  attr_reader :dir

  def setup
    flunk "tracing needs root" unless Process.euid.zero?
    @dir = File.realpath(Dir.mktmpdir("rbloupe"))
    File.chmod(0o755, dir)
    @started = []
  end

  def teardown
    @started&.each do |process|
      Process.kill("KILL", process.pid) if process.waiter.alive?
      process.waiter.join
    end
    FileUtils.rm_rf(dir) if dir
  end

  # Writes a file in the test's folder, and gives its path.
  def script(text, name = "script.rb") = File.join(dir, name).tap { |path| File.write(path, text) }

  def start(*command)
    input, output, waiter = Open3.popen2(*command.flatten.map(&:to_s))
    Started.new(waiter.pid, input, output, waiter).tap { |process| @started << process }
  end

  # Starts tests/workloads/worker.rb, and waits until it is ready.
  def start_worker(*ruby)
    start(ruby.empty? ? any_ruby : ruby, Rigs.workload("worker.rb")).tap(&:hear)
  end

  def any_ruby = Rubies.path(Rubies.usual)

  # Has workers do their work once.
  def work(*workers) = workers.each(&:say).each(&:hear)

  # Waits until rbloupe has the process's memory open, and has gone back to waiting for events.
  def wait_until_attached(tracer, pid)
    Rigs.wait_for("rbloupe to follow #{pid}") do
      Dir["/proc/#{tracer}/fd/*"].any? { |fd| File.identical?(fd, "/proc/#{pid}/mem") } &&
        File.read("/proc/#{tracer}/syscall").start_with?("#{PPOLL} ")
    end
  end

  # The process that holds a tracer's probes.
  def keeper_of(tracer)
    File.read("/proc/#{tracer}/task/#{tracer}/children").split.map(&:to_i)
        .find { File.read("/proc/#{_1}/comm") == "probe-keeper\n" }
  end

  # Gives stdout, stderr and the status.
  def rbloupe(*words, **options) = Open3.capture3(RBLOUPE, *words.flatten.map(&:to_s), **options)

  # Records until rbloupe ends by itself: give a duration, or "--" and a command.
  def record(*words, status: 0)
    path = new_recording_path
    Recording.new(path, *rbloupe(record_words(path), words)).tap do |recording|
      assert_equal status, recording.status.exitstatus, recording.stderr
    end
  end

  # Runs the block while tracing is live, and then stops it as Ctrl-C does.
  def recording(*words, through: [])
    path = new_recording_path
    command = [*through, RBLOUPE, *record_words(path), *words.flatten.map(&:to_s)]
    Open3.popen3(*command) do |_, stdout, stderr, waiter|
      said = Rigs.read_until_live(stderr)
      begin
        yield waiter.pid
      ensure
        interrupt(waiter)
      end
      Recording.new(path, stdout.read, said + stderr.read, waiter.value)
    end
  end

  private

  def new_recording_path = File.join(dir, "recording-#{@recordings = @recordings.to_i + 1}.rbl")

  def record_words(path) = ["record", "--silent", "--raw-file", path, "-o", "#{path}.svg"]

  def interrupt(waiter)
    %w[INT CONT].each { |signal| Process.kill(signal, waiter.pid) if waiter.alive? }
  rescue Errno::ESRCH
    nil # It has just ended by itself.
  end
end
