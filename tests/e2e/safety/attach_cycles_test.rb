# frozen_string_literal: true

require_relative "../support/tracing"

class AttachCyclesTest < TracingTest
  slow_test
  def test_ten_cycles_leave_a_busy_process_running_and_correct
    text, status = Open3.capture2e(RbConfig.ruby, Rigs.tool("soak/attach_cycles.rb"), "10")

    assert_predicate status, :success?, text
    assert_match(/^10 cycles .* no probe is left$/, text)
  end
end
