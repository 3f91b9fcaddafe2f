# frozen_string_literal: true

module Recompile
  # What the JITs' code looks like on arm64.
  module Machine
    EXIT = [0xD2800000 | (Vm::QUNDEF << 5)].pack("L") # mov x0, Qundef
    # Two or three moves of the struct to x11, and mov x0, x11; then mov x1, or a jump.
    STUB = /..[\x80-\x9F]\xD2 (?:...\xF2){1,2} \xE0\x03\x0B\xAA
            (?:[\x01\x21]\0\x80\xD2|...[\x14-\x17])/mnx
    INSTRUCTION_BYTES = 4
    # The upper six bits of b and of bl.
    JUMP = 0x05
    CALL = 0x25
    # The most bytes that a branch to a stub takes.
    MAX_BRANCH = 64

    module_function

    # The address of the Branch or Entry that a stub loads.
    def struct(stub) = loaded(words(stub))

    # A jump forward is the one to the next page, in the middle of a branch's stub.
    def entry?(stub)
      word = words(stub).drop_while { move?(_1) }[1]
      word >> 26 == JUMP && distance(word).negative?
    end

    # The function that a stub calls, through a trampoline.
    def callee(stub)
      trampoline = follow(stub, JUMP)
      far = words(trampoline).take_while { _1 >> 26 != CALL }.drop_while { !move?(_1) }
      far.empty? ? follow(trampoline, CALL) : loaded(far)
    end

    def words(address) = Vm.read(address, 8 * INSTRUCTION_BYTES).unpack("L*")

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
