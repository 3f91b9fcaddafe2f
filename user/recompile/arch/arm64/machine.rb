# frozen_string_literal: true

module Recompile
  # What the JITs' code looks like on arm64.
  module Machine
    EXIT = [0xD2800000 | (Vm::QUNDEF << 5)].pack("L") # mov x0, Qundef
    # Two or three moves of the struct to x11; then mov x0, x11, or the jump to the next page.
    STUB = /..[\x80-\x9F]\xD2 (?:...\xF2){1,2} (?:\xE0\x03\x0B\xAA|...[\x14\x15])/mnx
    PASS_STRUCT = 0xAA0B03E0 # mov x0, x11
    PASS_TARGET = [0xD2800001, 0xD2800021].freeze # mov x1, 0 or 1
    INSTRUCTION_BYTES = 4
    # The upper six bits of b and of bl.
    JUMP = 0x05
    CALL = 0x25
    # The most bytes that a branch to a stub takes.
    MAX_BRANCH = 64

    module_function

    # The address of the Branch or Entry that a stub loads.
    def struct(stub) = loaded(words(stub))

    def stub?(address)
      pass, after = after_load(address)
      pass == PASS_STRUCT && (PASS_TARGET.include?(after) || after >> 26 == JUMP)
    end

    def entry?(stub) = after_load(stub).last >> 26 == JUMP

    # The function that a stub calls, through a trampoline.
    def callee(stub)
      trampoline = follow(stub, JUMP)
      far = words(trampoline).take_while { _1 >> 26 != CALL }.drop_while { !move?(_1) }
      far.empty? ? follow(trampoline, CALL) : loaded(far)
    end

    def words(address) = Vm.read(address, 8 * INSTRUCTION_BYTES).unpack("L*")

    # The two instructions after a stub's moves. A jump forward is one to the next page.
    def after_load(stub)
      at = stub + (INSTRUCTION_BYTES * words(stub).take_while { move?(_1) }.size)
      Array.new(2) do
        word = Vm.peek(at, "L")
        at += distance(word) if word >> 26 == JUMP && distance(word).between?(1, JitCode::PAGE)
        Vm.peek((at += INSTRUCTION_BYTES) - INSTRUCTION_BYTES, "L")
      end
    end

    # movz or movk
    def move?(word) = word & 0xDF800000 == 0xD2800000

    def loaded(words)
      words.take_while { move?(_1) }.sum { ((_1 >> 5) & 0xFFFF) << (16 * ((_1 >> 21) & 3)) }
    end

    def distance(word) = INSTRUCTION_BYTES * (word[0, 26] - (word[25] << 26))

    def follow(address, kind)
      word, index = words(address).each_with_index.find { |one, _| one >> 26 == kind }
      address + (INSTRUCTION_BYTES * index) + distance(word)
    end
  end
end
