# frozen_string_literal: true

module Recompile
  # What the JITs' code looks like on x86-64.
  module Machine
    EXIT = [0xB8, Vm::QUNDEF].pack("CL") # mov eax, Qundef
    STUB = /\x48\xBF.{6}\0\0[\xBE\xE9]/mn # mov rdi, the struct; then mov esi, or a jump
    CALL = /\xE8(?<near>.{4})|\x48\xB8(?<far>.{8})\xFF\xD0/mn
    LOAD_BYTES = 10
    TARGET_BYTES = 5
    JUMP_BYTES = 5
    JUMP = 0xE9
    # The most bytes that a branch to a stub takes.
    MAX_BRANCH = 32

    module_function

    # The address of the Branch or Entry that a stub loads.
    def struct(stub) = Vm.peek(stub + 2)

    # No page can end inside the pattern.
    def stub?(_address) = true

    # A jump forward is the one to the next page, in the middle of a branch's stub.
    def entry?(stub)
      Vm.peek(stub + LOAD_BYTES, "C") == JUMP && Vm.peek(stub + LOAD_BYTES + 1, "l").negative?
    end

    # The function that a stub calls, through a trampoline.
    def callee(stub)
      jump = stub + LOAD_BYTES + (entry?(stub) ? 0 : TARGET_BYTES)
      trampoline = jump + JUMP_BYTES + Vm.peek(jump + 1, "l")
      call = Vm.read(trampoline, 32).match(CALL)
      call[:far]&.unpack1("Q") || (trampoline + call.end(0) + call[:near].unpack1("l"))
    end
  end
end
