# frozen_string_literal: true

require_relative "../support/tracing"

# The shares of time, by place and by method, on workloads whose shares are known.
class PlacesTest < TracingTest
  # What Ruby measured, in percent of the CPU time.
  Shares = Struct.new(:gc, :marking, :sweeping, :compile)

  [*Rubies::YJIT, "3.4.8-stripped", "static"].each do |build|
    define_method("test_a_loop_is_in_the_interpreter_or_in_jit_code_on_#{build}") do
      assert_mostly "interpreter", run_work(build, "ruby")
      assert_mostly "jit", run_work(build, "ruby", "--yjit")
    end

    define_method("test_gc_time_is_what_gc_stat_says_on_#{build}") do
      recording = run_work(build, "gc", "--yjit")

      assert_operator @ruby.gc, :>, 20
      assert_in_delta @ruby.gc, recording.process.dig("time", "gc"), 4
      assert_in_delta @ruby.marking, share(recording, "work_gc", "[gc marking]"), 4
      assert_in_delta @ruby.sweeping, share(recording, "work_gc", "[gc sweeping]"), 4
    end

    # compile_time_ns is wall time, so on a busy machine it is only an upper bound.
    define_method("test_compile_time_is_under_the_method_that_is_compiled_on_#{build}") do
      recording = run_work(build, "compile", "--yjit", "--yjit-call-threshold=1")

      assert_mostly "jit_compile", recording
      assert_operator recording.process.dig("time", "jit_compile"), :<, @ruby.compile + 4
      assert_operator share(recording, "fresh", "[jit compile]"), :>, 80
    end
  end

  needs_conda
  def test_a_loop_is_in_jit_code_under_zjit
    assert_mostly "jit", run_work("4.0.6", "ruby", "--zjit")
  end

  def test_a_c_method_is_in_native_code
    assert_mostly "native", run_work(Rubies.usual, "native", "--yjit")
  end

  def test_a_system_call_is_in_the_kernel
    assert_mostly "kernel", run_work(Rubies.usual, "kernel", "--yjit")
  end

  # GC.stat counts compacting as sweeping.
  def test_compacting_is_a_leaf_under_its_cause
    recording = run_work(Rubies.usual, "compact")

    assert_operator @ruby.sweeping, :>, 20
    assert_in_delta @ruby.sweeping, share(recording, "work_compact", "[gc compacting]"), 4
  end

  { "the_interpreter" => [], "yjit" => %w[--yjit] }.each do |engine, flags|
    define_method("test_a_70_30_split_is_within_sampling_error_in_#{engine}") do
      recording = run_work(Rubies.usual, "split", *flags)
      seventy, thirty = %w[seventy thirty].map { recording.samples_in(/Object##{_1} /) }
      total = seventy + thirty
      puts "#{name}: #{seventy} of #{total}" if ENV["FIGURES"]

      assert_in_delta 0.7, seventy.fdiv(total), 4 * Math.sqrt(0.7 * 0.3 / total)
    end
  end

  private

  # Records the work alone, without Ruby's start or end.
  def run_work(build, work, *flags)
    ruby = start(Rubies.command(build), "--disable-gems", "-W0", flags,
                 Rigs.workload("stacks/places.rb"), work)
    ruby.hear
    recording("--rate", 5000, "--exits", "off", "-p", ruby.pid) do
      ruby.say
      cpu, *parts = ruby.hear.split.map { Float(_1) }
      @ruby = Shares.new(*parts.map { 100 * _1 / cpu })
    end
  end

  def assert_mostly(place, recording)
    time = recording.process.fetch("time")
    puts "#{name}: #{time} #{@ruby}" if ENV["FIGURES"]

    assert_operator time.fetch(place), :>, 80, time.inspect
  end

  # The percentage of samples that end in `leaf`, somewhere under `method`.
  def share(recording, method, leaf)
    stacks = recording.stacks
    under = stacks.select { |frames, _| frames.last == leaf && frames.any?(/\AObject##{method} /) }
    100.0 * under.values.sum / stacks.values.sum
  end
end
