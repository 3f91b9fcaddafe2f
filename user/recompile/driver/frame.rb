# frozen_string_literal: true

module Recompile
  # A thread's context with one frame, for the JIT to look at. Nothing ever runs in it.
  class Frame
    STACK_WORDS = 1024
    MAX_DEPTH = 64
    MAX_VALUES = 40
    SIZE = LAYOUT[:frame_size]
    SP = LAYOUT[:frame_sp]
    METHOD_FLAGS = 0x11110003 # VM_FRAME_MAGIC_METHOD | VM_ENV_FLAG_LOCAL
    BLOCK_FLAGS = 0x22220001
    CONTEXT_WORDS = 128 # more than rb_execution_context_t has
    # With one of these as the start and the size of its native stack, that has room or is full.
    ROOMY = 1 << 62
    CRAMPED = 1 << 16

    attr_reader :context, :cramped_context

    def initialize
      # Each word is 0 as a Fixnum, which also reads as a call with no arguments.
      @top = Vm.keep_words([1] * (2 * STACK_WORDS)) + (STACK_WORDS * Vm::WORD)
      @environments = environments
      @cfp = Vm.keep("\0" * (2 * SIZE))
      @context, @cramped_context = [ROOMY, CRAMPED].map { new_context(_1) }
    end

    # `depth` is how many values the JIT is to think are on the stack.
    def enter(code, position, depth = 0)
      @code = code
      Vm.write(@cfp, "\0" * SIZE)
      { frame_pc: code.pc(position), frame_sp: @top, frame_iseq: code.address, frame_self: Vm::QNIL,
        frame_ep: @environments.fetch(code.depth) }
        .each { |field, word| Vm.poke(@cfp + LAYOUT[field], word) }
      # The caller's frame follows. Its stack ends where this frame's locals begin.
      Vm.poke(@cfp + SIZE + SP, @top - ((depth + code.words_below_stack) * Vm::WORD))
    end

    def show(receiver, stack, block, method)
      Vm.poke(@cfp + LAYOUT[:frame_self], receiver)
      values = (([Vm::QNIL] * MAX_VALUES) + stack).last(MAX_VALUES)
      Vm.write(@top - (MAX_VALUES * Vm::WORD), values.pack("Q*"))
      Vm.write(@environments.first - (2 * Vm::WORD), [method, block].pack("Q*"))
    end

    def position = (Vm.peek(@cfp + LAYOUT[:frame_pc]) - @code.pc(0)) / Vm::WORD

    # A stub has moved sp by some distance. This moves it so that the next one ends at the top.
    def allow_for_stub = Vm.poke(@cfp + SP, @top - (Vm.peek(@cfp + SP) - @top))

    private

    def environments
      memory = Vm.keep_words([1] * (STACK_WORDS + (3 * MAX_DEPTH) + 1))
      all = Array.new(MAX_DEPTH + 1) { memory + ((STACK_WORDS + (3 * _1)) * Vm::WORD) }
      Vm.poke(all.first, METHOD_FLAGS)
      all.each_cons(2) do |outer, ep|
        Vm.write(ep - (2 * Vm::WORD), [0, outer | 1, BLOCK_FLAGS].pack("Q*"))
      end
      all
    end

    def new_context(filler)
      thread = Vm.peek(Vm.word_of(Thread.current) + Vm::DATA_POINTER)
      Vm.keep_words([filler] * CONTEXT_WORDS).tap do |context|
        Vm.poke(context + LAYOUT[:ec_cfp], @cfp)
        Vm.poke(context + LAYOUT[:ec_thread], thread)
      end
    end
  end
end
