# frozen_string_literal: true

require_relative "../support/faults"

# SIGKILL, of rbloupe and of what it is attaching to.
class KillsTest < TracingTest
  include Faults

  KILLS = Integer(ENV.fetch("KILLS", 4))

  %w[auto exact].each_with_index do |mode, seed|
    define_method("test_a_kill_at_any_moment_leaves_no_probe_with_exits_#{mode}") do
      target = start_checking
      words = ["-p", target.pid, "--exits", mode]
      start_up, forks = kill_with_probes_in(target, words)
      random = Random.new(seed)

      KILLS.times do |turn|
        tracer = start_record(path = File.join(dir, "#{turn}.rbl"), words)
        # Probes go in during the last part of start-up.
        sleep start_up * 1.3 * Math.sqrt((turn + random.rand) / KILLS)
        kill(tracer)
        assert_unharmed target, *forks
        next unless tracer.output.read.include?("Recording") || File.exist?(path)

        refute Recording.new(path).json["complete"]
      end
    end
  end

  def test_a_killed_recording_lacks_at_most_two_seconds
    target = start_checking
    tracer = start_record(path = File.join(dir, "killed.rbl"), "-p", target.pid, "--exits", "exact")
    tracer.hear
    began = Rigs.now
    sleep 2.9
    lived = Rigs.now - began
    kill(tracer)
    recording = Recording.new(path)

    assert_operator recording.json["duration_s"], :>=, lived - 2
    assert_equal [false, false], [recording.json["complete"], recording.process["exits"]["exact"]]
    assert_operator recording.samples_in(/check_round/), :>, 0
  end

  def test_a_command_outlives_rbloupe_and_holds_nothing_of_it
    tracer = start_record(File.join(dir, "command.rbl"), "--exits", "exact", "--", own_ruby,
                          Rigs.workload("self_checking.rb"), 0.002)
    tracer.hear
    command = Started.new(Integer(tracer.hear[/\d+/]), tracer.input, tracer.output)
    refute_empty ProbedCode.changed_pages(command.pid)
    kill(tracer)

    assert_unharmed command
    held = Dir["/proc/#{command.pid}/fd/*"].map { |fd| File.readlink(fd) }
    assert_empty held.grep(/bpf|perf_event|socket|rbl/)
  ensure
    tracer&.input&.close
  end

  # The churn has a binary of its own, so its processes also die under the analysis and the check.
  CHURN = <<~'RUBY'
    random = Random.new(1)
    until $stdin.wait_readable(0)
      pid = spawn(*ARGV, "-e", "def f(n) = n + n; 50.times { f(1) }; 500_000.times { f(2**61) }")
      sleep random.rand * 0.08
      Process.kill("KILL", pid)
      Process.wait(pid)
    end
  RUBY

  slow_test
  def test_targets_that_are_killed_mid_attach_cost_the_others_nothing
    FileUtils.mkdir(other = File.join(dir, "other"))
    churn = start(RbConfig.ruby, "-rio/wait", script(CHURN), ProbedCode.private_ruby(other))
    steady = start_checking

    %w[auto exact].each do |mode|
      result = record("-p", churn.pid, "-p", steady.pid, "-d", 0.7, "--exits", mode, "--wall")
      assert result.json["complete"]
      assert_includes result.process(steady.pid)["exits"]["sites"].map { |site| site["method"] },
                      "Object#add"
      refute_match(/laid out|cannot trace/, result.stderr)
    end
    assert_unharmed steady
    assert_predicate churn.finish, :success?
  end

  private

  def kill(tracer)
    Process.kill("KILL", tracer.pid)
    tracer.waiter.join
  end

  # Gives how long rbloupe takes to start, and forks from before and after it did.
  def kill_with_probes_in(target, words)
    forks = [Integer(ask(target, "fork")[/\d+/])]
    began = Rigs.now
    tracer = start_record(File.join(dir, "first.rbl"), words).tap(&:hear)
    start_up = Rigs.now - began
    forks << Integer(ask(target, "fork")[/\d+/])
    [target.pid, *forks].each { |pid| refute_empty ProbedCode.changed_pages(pid) }
    kill(tracer)
    assert_unharmed target, *forks
    [start_up, forks]
  end
end
