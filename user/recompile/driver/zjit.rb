# frozen_string_literal: true

module Recompile
  # ZJIT compiles a whole method from the profile that the interpreter has gathered.
  class Zjit < Jit
    def name = "zjit"

    def enable = RubyVM::ZJIT.enable

    def prepare
      sample = @codes.sample("def sample(a) = a.itself")
      calibrate { approach({}, sample).call }
      @opcodes = RubyVM::INSTRUCTION_NAMES.each_with_index.to_h
    end

    def approach(step, code)
      @is_handler = step["step"] == "exception"
      -> { notify("iseq_gen_entry_point", code.address, @is_handler ? 1 : 0) }
    end

    def profile(instruction) = notify("profile_insn", @opcodes.fetch(instruction), @frame.context)

    def state = [Vm.peek(@position), RubyVM::ZJIT.stats(:failed_iseq_count)]

    # With its stats on, a failure gives code too, which only exits.
    def result((from, failures), returned)
      to, failures_now = state
      failed = returned.zero? || @is_handler || failures_now > failures
      sizes = { "inline_bytes" => to - from, "outlined_bytes" => 0 }
      return { "outcome" => "failed", **sizes } if failed

      exits = JitCode.search(@start, Machine::EXIT, from, to).size
      { "outcome" => "compiled", **sizes, "exits" => exits }
    end

    def escape(code) = notify("invalidate_no_ep_escape", code.address)

    def constant_cached(_code, _cache, _at) = nil
  end
end
