# frozen_string_literal: true

module Recompile
  # YJIT's stubs, by where in the inline code the branch to each is. A stub loads its Branch, or the
  # Entry of a method with optional arguments, and calls the compiler through a trampoline.
  class Stubs
    STRUCT_BYTES = 40
    # How far from its recorded place a branch is looked for.
    NEAR = 512

    # What a stub gives when it has compiled nothing.
    attr_reader :exit

    # Rust does not fix the order of a struct's fields, so they are found in the stubs of a sample.
    def initialize(start, frame, sample, from, to)
      @start = start
      @frame = frame
      @stubs = {}
      entry, branch = between(from, to).partition { Machine.entry?(_1) }.map(&:first)
      @entry_hit = Vm.function(Machine.callee(entry), 2)
      @branch_hit = Vm.function(Machine.callee(branch), 3)
      @start_fields = [entry, branch].to_h { [_1 == entry, start_field(Machine.struct(_1))] }
      learn_branch(Machine.struct(branch), sample.address)
    end

    # Takes in the outlined code between two positions.
    def add(from, to)
      between(from, to).each do |stub|
        found = [Machine.struct(stub), Machine.entry?(stub)]
        known = (@stubs[Vm.peek(found.first + @start_fields[found.last], "L")] ||= [])
        known << found unless known.include?(found)
      end
    end

    # Gives what hits the stub that is nearest to `position` and leads to a step's instruction.
    def find(position, step, code)
      (2 * NEAR).times do |turn|
        @stubs[position + (turn.even? ? turn / 2 : ~(turn / 2))]&.each do |address, is_entry|
          next unless is_entry == (step["step"] == "entry_stub")
          return -> { @entry_hit.call(address, @frame.context) } if is_entry
          next unless leads?(address, step, code)

          return -> { @branch_hit.call(address, step["target"], @frame.context) }
        end
      end
      raise Obstacle, "no stub leads to it, since earlier code came out differently"
    end

    private

    def between(from, to)
      JitCode.search_halves(@start, Machine::STUB, from, to, true)
             .map { @start + _1 }.select { Machine.stub?(_1) }
    end

    # Only its start and its end are two 32-bit numbers so close together.
    def start_field(address)
      pairs = Vm.read(address, STRUCT_BYTES).unpack("L*").each_cons(2)
      4 * pairs.find_index { |at, to| at.positive? && (to - at).between?(0, Machine::MAX_BRANCH) }
    end

    # Both its target and the block that it is in lead to the iseq.
    def learn_branch(branch, iseq)
      words = (0..80).step(Vm::WORD).to_a
      File.open("/proc/self/mem") do |memory|
        pairs = words.first(4).product(words)
        @targets, @target_code = pairs.find { |a, b| follow(memory, branch, a, 8, b) == iseq }
        pairs.reject! { |a, _| a == @targets }
        @block, @block_code = pairs.find { |a, b| follow(memory, branch, a, b) == iseq }
      end
      @stub_tag = Vm.peek(Vm.peek(branch + @targets))
      @exit = @branch_hit.call(branch, 0, @frame.cramped_context)
    end

    def follow(memory, address, *offsets)
      offsets.inject(address) { |at, offset| memory.pread(Vm::WORD, at + offset).unpack1("Q") }
    rescue SystemCallError, RangeError
      nil
    end

    # If so, the frame is left ready for it.
    def leads?(branch, step, code)
      target = Vm.peek(branch + @targets + (step["target"] * Vm::WORD))
      return false if target.zero? || Vm.peek(target) != @stub_tag
      return false if Vm.peek(Vm.peek(target + 8) + @target_code) != code.address
      return false if Vm.peek(Vm.peek(branch + @block) + @block_code).zero? # It was discarded.

      # With no room on the native stack, a stub brings the frame up to date and compiles nothing.
      @frame.enter(code, step["at"])
      @branch_hit.call(branch, step["target"], @frame.cramped_context)
      @frame.allow_for_stub
      @frame.position == step["at"]
    end
  end
end
