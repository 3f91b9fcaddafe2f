# frozen_string_literal: true

require_relative "../support/tracing"

# The verdict on the JIT agrees with the share of instructions that the JIT itself says it ran.
class JitVerdictTest < TracingTest
  WORK = {
    block_from_c: "def step = (1..5_000).sum { |n| n ^ 5 }\nstep while busy?",
    entered_once: <<~RUBY
      def run
        while busy?
          i = 0
          i += 1 while i < 100_000
        end
      end
      run
    RUBY
  }.freeze

  # Ruby 4.0 counts its instructions only in a development build.
  def test_yjit_runs_nearly_all_of_one_program_and_none_of_the_other
    assert_operator ratio_in_yjit(:block_from_c), :>, 95
    assert_operator ratio_in_yjit(:entered_once), :<, 1
  end

  [*[*Rubies::YJIT, Rubies::DEBIAN_3_4].product(["yjit"]), %w[4.0.6 zjit]].each do |build, jit|
    define_method("test_a_compiled_block_that_c_calls_is_a_yes_with_#{jit}_on_#{build}") do
      found = verdict(build, :block_from_c, "--#{jit}")

      assert_equal "yes", found["verdict"], found
      assert_operator found["compiled_percent"], :>, 55
    end
  end

  def test_a_loop_that_is_never_compiled_is_a_no
    assert_equal "no", verdict(Rubies.usual, :entered_once, "--yjit")["verdict"]
  end

  private

  def program(work, ending = "")
    script(<<~RUBY)
      def busy? = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < Float(ARGV[0])
      #{WORK.fetch(work)}
      #{ending}
    RUBY
  end

  def ratio_in_yjit(work)
    path = program(work, "print RubyVM::YJIT.runtime_stats.fetch(:ratio_in_yjit)")
    Float(IO.popen([any_ruby, "--yjit-stats=quiet", path, "0.5"], &:read))
  end

  def verdict(build, work, flag)
    record("--rate", 4000, "--", Rubies.path(build), flag, program(work), 1)
      .json.fetch("jit_verdict").tap { puts "#{name}: #{_1}" if ENV["FIGURES"] }
  end
end
