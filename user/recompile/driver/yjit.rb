# frozen_string_literal: true

module Recompile
  # YJIT compiles lazily: code ends in stubs, and a stub that is hit compiles what follows it. This
  # calls what the stubs would call, with the code at the positions where it was recorded.
  class Yjit < Jit
    SAMPLE = "def sample(a = 1) = a.itself"
    SAMPLE_START = 3
    COUNTERS = { "blocks" => :compiled_block_count, "branches" => :compiled_branch_count,
                 "inline_bytes" => :inline_code_size,
                 "outlined_bytes" => :outlined_code_size }.freeze

    def name = "yjit"

    def enable = RubyVM::YJIT.enable

    def prepare
      # After this one the write position is not 0, as too many other words are.
      compile_sample(@filler = @codes.sample(SAMPLE))
      sample = @codes.sample(SAMPLE)
      changes = calibrate { compile_sample(sample) }
      outlined = JitCode::HALF + RubyVM::YJIT.runtime_stats(:outlined_code_size)
      @outlined, from, @scanned = only(changes.select { _1.last == outlined })
      @stubs = Stubs.new(@start, @frame, sample, from, @scanned)
      @moves = []
      @shift = @mapped = 0
    end

    # Puts the frame at a step's instruction, and gives what makes its compilation.
    def approach(step, code)
      @stubs.add(@scanned, Vm.peek(@outlined))
      place = step["branch"] && place_of(step["branch"])
      move_to(*step["positions"], step["branch"]) if step["positions"]
      @scanned = Vm.peek(@outlined)
      @frame.enter(code, step["at"], step.fetch("depth", 0))
      place ? @stubs.find(place, step, code) : enter(code, step["step"] == "exception")
    end

    def state = [RubyVM::YJIT.runtime_stats.values_at(*COUNTERS.values), positions]

    def result((counts, starts), returned)
      counts_now, ends = state
      result = COUNTERS.keys.zip(counts_now.zip(counts).map { |now, was| now - was }).to_h
      # YJIT leaves a page that is filled to its last byte out of its size.
      result["outlined_bytes"] += JitCode::HALF if result["outlined_bytes"].negative?
      return { "outcome" => "failed", **result } if returned.zero? || returned == @stubs.exit

      halves = starts.zip(ends, [false, true])
      exits = halves.sum { JitCode.search_halves(@start, Machine::EXIT, *_1).size }
      { "outcome" => "compiled", **result, "exits" => exits }
    end

    def escape(code) = notify("invalidate_ep_is_bp", code.address)

    def constant_cached(code, cache, at) = notify("constant_ic_update", code.address, cache, at)

    private

    def positions = [Vm.peek(@position), Vm.peek(@outlined)]

    def enter(code, is_handler)
      -> { notify("iseq_gen_entry_point", code.address, @frame.context, is_handler ? 1 : 0) }
    end

    def compile_sample(code) = @frame.enter(code, SAMPLE_START).then { enter(code, false).call }

    # Where a recorded position in the inline code is here.
    def place_of(position)
      index = @moves.bsearch_index { |recorded, _| recorded > position } || @moves.size
      raise Obstacle, "the code that leads to it is not in the recording" if index.zero?

      recorded, replayed = @moves[index - 1]
      position - recorded + replayed
    end

    # Code that goes on from the last needs no jump, so it follows that even if that has moved.
    def move_to(inline, outlined, inline_end, _outlined_end, branch)
      goes_on = inline == @last_end && branch&.between?(inline - Machine::MAX_BRANCH, inline)
      unless goes_on && Vm.peek(@position) != inline + @shift
        gap = positions.zip([inline, outlined]).map { |now, recorded| now - recorded }.max
        @shift = [@shift, gap.ceildiv(JitCode::PAGE) * JitCode::PAGE].max
        map_up_to(outlined + @shift)
        put(inline + @shift, outlined + @shift)
      end
      @moves << [inline, Vm.peek(@position)]
      @last_end = inline_end
    end

    def put(inline, outlined) = Vm.poke(@position, inline).then { Vm.poke(@outlined, outlined) }

    # YJIT maps memory as it writes, and expects even an empty block to lie inside what is mapped.
    def map_up_to(position)
      return if position < @mapped

      @mapped = (position + 1).ceildiv(JitCode::PAGE) * JitCode::PAGE
      put(@mapped, @mapped + JitCode::HALF)
      compile_sample(@filler)
    end
  end
end
