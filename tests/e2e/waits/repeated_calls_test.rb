# frozen_string_literal: true

require_relative "../support/tracing"

# How many calls a line makes in each job, against the number that the program was told to make.
class RepeatedCallsTest < TracingTest
  # `ask` reads its answer in `pieces`, each of which it has to wait for.
  PRELUDE = <<~RUBY
    module ActiveJob
      module Execution
        def perform_now = perform
      end
    end
    require "socket"
    SERVER, theirs = UNIXSocket.pair
    fork do
      SERVER.close
      theirs.each_line { |pieces| pieces.to_i.times { sleep 0.001; theirs.write(".") } }
    end
    def ask(pieces) = SERVER.write("\#{pieces}\\n") && pieces
    class Job; include ActiveJob::Execution; end
    puts $$; $stdout.flush; $stdin.gets
  RUBY
  FIRST_LINE = PRELUDE.lines.size + 1

  def test_a_call_that_waits_several_times_counts_once
    found = calls_of("12.times { SERVER.read(ask(3), +'') }", jobs: 70)

    assert_in_delta 12, found.fetch(FIRST_LINE), 0.5
  end

  def test_lines_with_stacks_of_one_size_divide_their_calls
    found = calls_of(<<~RUBY, jobs: 80)
      24.times { |i| SERVER.read(ask(1), +'') if i < 8
        SERVER.read(ask(1), +'') }
    RUBY

    assert_in_epsilon 24, found.fetch(FIRST_LINE + 1), 0.15
  end

  def test_jobs_with_more_calls_do_not_count_for_more
    found = calls_of("(($turn = !$turn) ? 2 : 18).times { SERVER.read(ask(1), +'') }", jobs: 250)

    assert_in_epsilon 10, found.fetch(FIRST_LINE), 0.2
  end

  private

  # By line. The budget lets most waits be walked, so that chance plays little part.
  def calls_of(work, jobs:)
    program = start(any_ruby, script(<<~RUBY))
      #{PRELUDE}class Job; def perform = (#{work}); end
      #{jobs}.times { Job.new.perform_now; sleep 0.001 }
      puts; $stdout.flush; $stdin.gets
    RUBY
    pid = Integer(program.hear)
    result = recording("--wall", "--budget", 100, "-p", pid) { work(program) }
    result.json["findings"].select { _1["kind"] == "repeated_io" }
          .to_h { _1.values_at("line", "per_request") }
  end
end
