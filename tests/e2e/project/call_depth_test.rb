# frozen_string_literal: true

require_relative "../support/loaded_programs"
require_relative "../support/tracing"

# Newer kernels load programs that nest deeper than Linux 6.1 and 6.12 allow. This finds them
# without booting either.
class CallDepthTest < TracingTest
  include LoadedPrograms

  MAX_FRAMES = 8
  CALL_OR_CALLBACK = /^ *(\d+): \(\h\h\) (?:call pc|r\d = subprog\[)([+-]\d+)/

  # Each function's name and its callees' first instructions, by its own first instruction.
  def functions(text)
    text.split(/^(?=\w.*\):$)/).to_h do |body|
      callees = body.scan(CALL_OR_CALLBACK).map { |at, distance| at.to_i + distance.to_i + 1 }
      [Integer(body[/^ *(\d+):/, 1]), [body[/(\w+)\(/, 1], callees.uniq]]
    end
  end

  def deepest_chain(functions, start = 0)
    name, callees = functions.fetch(start)
    [name, *callees.map { deepest_chain(functions, _1) }.max_by(&:size)]
  end

  slow_test
  def test_no_program_nests_more_frames_than_the_oldest_kernel_allows
    programs = nil
    recording("--wall", "--native", "--compiles", "*", "-p", start_worker.pid) do |tracer|
      programs = loaded_programs(tracer)
    end
    chain = programs.map { deepest_chain(functions(_1["text"])) }.max_by(&:size)

    assert_includes %w[read_number walk_send_bytes], chain.last
    assert_operator chain.size, :<=, MAX_FRAMES, chain.join(" > ")
  end
end
