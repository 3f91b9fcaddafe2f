# frozen_string_literal: true

require_relative "../support/snapshots"

# A process lives on when its first native thread ends, though /proc then calls it a zombie.
class FirstThreadTest < TracingTest
  include Snapshots

  # The main thread ends at the first line of input. Each later one makes exits, and answers with
  # YJIT's count of them.
  PROGRAM = <<~RUBY
    require "fiddle"
    $stdout.sync = true
    def double(number) = number + number
    def crunch
      before = RubyVM::YJIT.runtime_stats[:exit_opt_plus]
      100.times { double(1) }
      50.times { double(1 << 61) }
      3_000_000.times { double(1) }
      RubyVM::YJIT.runtime_stats[:exit_opt_plus] - before
    end
    puts "ready"
    $stdin.gets
    Thread.new do
      Thread.current.name = "survivor"
      puts crunch while $stdin.gets
      exit!(0)
    end
    Fiddle::Function.new(Fiddle::Handle::DEFAULT["syscall"], [Fiddle::TYPE_LONG] * 2, 0).call(60, 0)
  RUBY

  def start_program = start_ready(any_ruby, "--yjit-stats=quiet", script(PROGRAM))

  def end_first_thread(process)
    process.say
    Rigs.wait_for("a zombie") { File.read("/proc/#{process.pid}/status").match?(/^State:\sZ/) }
    process
  end

  def crunch(process) = Integer(process.tap(&:say).hear)

  def test_ps_and_snapshot_show_the_threads_that_are_left
    process = end_first_thread(start_program)
    crunch(process)
    listed = JSON.parse(rbloupe("ps", "--json").first).find { _1["pid"] == process.pid }
    threads = threads_when(process.pid) { _1.dig("survivor", "state") == "blocked" }

    assert_equal ["#{any_ruby} #{dir}/script.rb", "yjit"], listed.values_at("title", "jit")
    assert_equal ["survivor"], threads.keys
    assert_equal "IO#gets", threads.dig("survivor", "frames", 0, "method")
  end

  { by_pid: true, host_wide: false }.each do |name, by_pid|
    define_method("test_it_is_recorded_#{name}") do
      process = end_first_thread(start_program)
      exits = nil
      result = recording("--rate", 999, by_pid ? ["-p", process.pid] : []) do
        exits = crunch(process)
      end
      found = result.process(process.pid)

      assert_operator result.samples_in(/Object#crunch/), :>, 0
      assert_equal exits, found.dig("stats_change", "exit_opt_plus")
      assert_match(/first thread has ended/, found["exits_reason"])
    end
  end

  def test_exits_are_not_called_exact_once_the_probes_cannot_follow
    process = start_program
    result = recording("-p", process.pid) { crunch(end_first_thread(process)) }
    found = result.process

    refute found.dig("exits", "exact")
    assert_match(/first thread has ended/, found["exits_reason"] || found.dig("exits", "reason"))
  end
end
