# frozen_string_literal: true

module Recompile
  # The machine code that a JIT has written. Page ends change YJIT's code, so that is written at the
  # recorded positions.
  module JitCode
    # YJIT's inline and outlined code take turns, by halves of this.
    PAGE = 16_384
    HALF = PAGE / 2

    module_function

    # The positions of a pattern between two positions in the code that begins at `start`.
    def search(start, pattern, from, to)
      code = Vm.read(start + from, [to - from, 0].max)
      at = -1
      found = []
      found << (from + at) while (at = code.index(pattern, at + 1))
      found
    end

    def search_halves(start, pattern, from, to, outlined)
      (from / PAGE).upto(to / PAGE).flat_map do |page|
        half = (page * PAGE) + (outlined ? HALF : 0)
        search(start, pattern, [from, half].max, [to, half + HALF].min)
      end
    end
  end
end
