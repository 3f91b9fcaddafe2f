# frozen_string_literal: true

# Attaches to one busy YJIT process and detaches again, in each way, and checks after every cycle
# that the process is alive, computes right results and has no probe left in it.
#
#   attach_cycles.rb [CYCLES]
require "json"
require "open3"
require "tmpdir"
require_relative "../../tests/e2e/support/probed_code"

class AttachCycles
  RBLOUPE = ENV.fetch("RBLOUPE", File.join(Rigs::CHECKOUT, "build/rbloupe"))
  WAYS = %w[duration INT KILL].product(%w[exact auto]).freeze

  def initialize(folder)
    @recording = File.join(folder, "cycle.rbl")
    @input, @output, @target = Open3.popen2(*ProbedCode.private_ruby(folder),
                                            Rigs.workload("self_checking.rb"))
    @output.gets or abort "the target did not start"
    @probed = @exits = 0
  end

  def run(count)
    started = Rigs.now
    count.times do |number|
      cycle(*WAYS[number % WAYS.size])
      check(number + 1)
    end
    abort "no cycle had a probe in the target" if @probed.zero? || @exits.zero?
    puts "#{count} cycles in #{(Rigs.now - started).round} s: probes were seen in #{@probed}, " \
         "#{@exits} exits were counted, #{@rounds} rounds were right, and no probe is left"
  ensure
    @input.close
    @target.join
  end

  private

  def cycle(ending, exits)
    command = [RBLOUPE, "record", "--silent", "--pid", @target.pid.to_s, "--exits", exits,
               "--raw-file", @recording, "--format", "json", "-o", "-"]
    command += %w[-d 0.1] if ending == "duration"
    Open3.popen3(*command) do |_, report, messages, tracer|
      said = messages.gets.to_s
      abort "rbloupe did not start: #{said}" unless said.start_with?("Recording")
      @probed += 1 if ProbedCode.changed_pages(@target.pid).any?
      Process.kill(ending, tracer.pid) if ending != "duration" && ask
      text = report.read
      count_exits(text, tracer.value, messages) unless ending == "KILL"
    end
  end

  def count_exits(report, status, messages)
    abort "rbloupe failed with #{status}: #{messages.read}" unless status.success?
    sites = JSON.parse(report).dig("processes", 0, "exits", "sites") || []
    @exits += sites.sum { |site| site["count"] }
  end

  def ask
    @input.puts "check"
    @rounds = @output.gets.to_s[/^correct (\d+)/, 1] or abort "the target ended: #{@target.value}"
  end

  def check(number)
    ask
    Rigs.wait_for("the probes of cycle #{number} to go") do
      ProbedCode.changed_pages(@target.pid).empty?
    end
    warn "#{number} cycles" if (number % 100).zero?
  end
end

abort "attach_cycles.rb needs root" unless Process.euid.zero?
Dir.mktmpdir("rbloupe") { |folder| AttachCycles.new(folder).run(Integer(ARGV.fetch(0, 1000))) }
