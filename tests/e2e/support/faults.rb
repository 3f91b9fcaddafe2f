# frozen_string_literal: true

require_relative "probed_code"
require_relative "tracing"

# For tests that do harm to rbloupe while it traces a Ruby of their own.
module Faults
  def own_ruby = ProbedCode.private_ruby(dir)

  def start_checking = start(own_ruby, Rigs.workload("self_checking.rb"), 0.002).tap(&:hear)

  def ask(process, line)
    process.say(line)
    process.hear
  end

  def state_of(pid) = File.read("/proc/#{pid}/status")[/^State:\t(.)/, 1]

  def stop(pid)
    Process.kill("STOP", pid)
    Rigs.wait_for("#{pid} to stop") { state_of(pid) == "T" }
  end

  # Killing rbloupe leaves the kernel to take its probes out, which it does a moment later.
  def assert_unharmed(target, *forks)
    assert_match(/^correct/, ask(target, "check"))
    [target.pid, *forks].each do |pid|
      assert_includes %w[R S D], state_of(pid)
      Rigs.wait_for("the probes to leave #{pid}") { ProbedCode.changed_pages(pid).empty? }
    end
  end

  # Gives a recording that is being made, with its messages as the process's output.
  def start_record(path, *words, through: [])
    start("sh", "-c", 'exec "$@" 2>&1', "sh", through, TracingTest::RBLOUPE, "record", "--silent",
          "--raw-file", path, "-o", File.join(dir, "report.svg"), words)
  end
end
