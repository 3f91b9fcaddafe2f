# frozen_string_literal: true

require_relative "bench"
require_relative "../../../tests/e2e/support/apps"

# What rbloupe and its peers cost Rails and RuboCop. A peer is some flags for Ruby. It does the same
# work as a plain run on one core with it, so that both meet the same noise.
module Races
  REQUESTS = 600
  HOOK = <<~RUBY
    at_exit { File.write("cpu", Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)) }
    $stdout.syswrite("ready\\n") && $stdin.gets
    IO.for_fd(2, autoclose: false).reopen(File::NULL, "w")
  RUBY

  module_function

  def percent(shares, digits) = Bench.spread(shares.map { 100 * _1 }, digits)

  def pin(pid) = system("taskset", "-apc", "0", pid.to_s, out: File::NULL, exception: true)

  # rbloupe's CPU time in user space, in BPF, in traps and in all, as shares of the process's during
  # the block; and its report. Its start-up and its report are left out: they do not grow with time.
  def shares(pid, *options, &work)
    (cpu, *parts), report = Bench.recording(*options, "--pid", pid) do |recorder|
      read = -> { [Bench.cpu_seconds(pid), recorder.user_seconds, recorder.bpf_seconds] }
      Bench.growth(read, &work)
    end
    raise "exits were not counted" unless report.dig("processes", 0, "exits", "probes", "windows")

    [[*parts, report.dig("tracer", "trap_cpu_s")].then { [*_1, _1.sum] }.map { _1 / cpu }, report]
  end

  # Yields what each of `openers` yields, all at once.
  def together(openers, opened = [], &block)
    return block.call(opened) if openers.empty?

    openers.first.call { |one| together(openers.drop(1), [*opened, one], &block) }
  end

  # Runs the jobs, which give their CPU time, side by side. Gives how much more each peer took.
  def race(jobs)
    plain, *others = jobs.map { Thread.new(&_1) }.map(&:value)
    others.map { (_1 / plain) - 1 }
  end

  def rails(flags, env: {})
    Apps.rails(flags: flags, workers: 1, env: env) do |shop|
      shop.load(requests: 2 * REQUESTS, seconds: 600)
      yield shop
    end
  end

  def rails_job(shop)
    pin(worker = shop.workers.first)
    read = -> { [Bench.cpu_seconds(worker)] }
    -> { Bench.growth(read) { shop.load(requests: REQUESTS, seconds: 600, clients: 2) }.first }
  end

  # Yields its pid before it has loaded RuboCop, and a lambda that starts it and gives its CPU time.
  def rubocop(flags, files = Apps::LINTED)
    Dir.mktmpdir do |folder|
      File.write(hook = File.join(folder, "hook.rb"), HOOK)
      command = Apps.rubocop(flags: ["-C", folder, "-r", hook, *flags], files: files)
      Bench.running(command) do |pid, input, output|
        run = -> { input.close.then { output.read && File.read("#{folder}/cpu").to_f } }
        yield [pid, run, input]
      end
    end
  end

  # For each round, what `race` gives. The first peer is the plain run.
  def of_rails(peers, rounds)
    shops = peers.map { |flags| ->(&block) { rails(flags, &block) } }
    together(shops) { |all| Array.new(rounds) { race(all.map { rails_job(_1) }) } }
  end

  def of_rubocop(peers, rounds)
    runs = peers.map { |flags| ->(&block) { rubocop(flags, &block) } }
    Array.new(rounds) { together(runs) { |all| race(all.map { pin(_1[0]) && _1[1] }) } }
  end
end
