# frozen_string_literal: true

require "open3"
require_relative "../serving"
require_relative "receiver"

module Push
  # Pushes recordings with the code of `serve`, so that what must arrive is known exactly.
  class Recordings
    PROGRAM = "build/push-recordings"

    # Waits until all is delivered or dropped, or else for the block. Gives the metrics and the log.
    def self.push(*words, env: {})
      @push ||= system("make", "-s", PROGRAM, chdir: Rigs::CHECKOUT, exception: true)
      command = [File.join(Rigs::CHECKOUT, PROGRAM), *words.flatten.map(&:to_s)]
      Open3.popen3(env, *command) do |input, output, errors, waiter|
        run = new(input, output, errors)
        Rigs.wait_for("the push") { run.poll.then { block_given? ? yield(run) : run.settled? } }
        run.tap { _1.finish(waiter) }
      ensure
        Process.kill("KILL", waiter.pid) if waiter.alive?
      end
    end

    attr_reader :log

    def initialize(input, output, errors)
      @input = input
      @output = output
      @errors = errors
    end

    def poll
      @input.puts
      @metrics = @output.gets("\n\n") or raise "it ended: #{@errors.read}"
    end

    def finish(waiter)
      @input.close
      @log = @errors.read
      raise "it failed: #{log}" unless waiter.value.success?
    end

    def metric(name, **labels) = Serving.sum(@metrics, name, **labels)
    def samples(to, outcome) = metric("push_samples_total", to: to, outcome: outcome)
    def settled? = metric("push_waiting_samples").zero? && metric("push_queue_bytes").zero?
  end
end
