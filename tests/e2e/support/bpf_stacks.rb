# frozen_string_literal: true

# How much stack the programs in a linked BPF object need, as Linux 6.1 counts it. Later kernels
# round less, so a load on one of them does not show that a program is over the limit. This counts
# code that never runs too, and so may be above the verifier's figure.
class BpfStacks
  LIMIT = 512
  ROUNDING = 32
  FRAME_POINTER = 10
  MOVE = 0xbf
  ADD = 0x07
  CALL = 0x85
  WIDE_LOAD = 0x18

  Function = Struct.new(:name, :section, :start, :bytes)
  Instruction = Struct.new(:code, :to, :from, :offset, :value, :address)

  def initialize(path)
    @path = path
    @sections = readelf("-S").scan(/\[ *(\d+)\] (\S+) +\S+ +\h+ (\h+)/)
                             .to_h { |index, name, offset| [index, [name, offset.hex]] }
    @functions = readelf("-s").scan(/(\h+) +(\d+) FUNC +\S+ +\S+ +(\d+) (\S+)/).map do |found|
      start, size, index, name = found
      section, offset = @sections.fetch(index)
      Function.new(name, section, start.hex, File.binread(path, size.to_i, offset + start.hex))
    end
    @chains = {}
  end

  # For each program, its deepest chain of calls: pairs of a name and the bytes of its frame.
  def deepest = @functions.reject { _1.section == ".text" }.map { chain_from(_1) }

  private

  # It warns of each local symbol in what bpftool has linked.
  def readelf(option) = IO.popen(["readelf", "--wide", option, @path], err: File::NULL, &:read)

  # By section and address, the places in .text of the symbols that instructions refer to.
  def relocations
    @relocations ||= readelf("-r").split("Relocation section '.rel").drop(1).to_h do |table|
      entries = table.scan(/^(\h+) +\h+ +\S+ +(\h+) +(\S+)$/).select do |_, _, name|
        name == ".text" || @functions.any? { _1.name == name }
      end
      [table[/[^']+/], entries.to_h { |address, value| [address.hex, value.hex] }]
    end
  end

  def instructions(function)
    Array.new(function.bytes.size / 8) do |index|
      code, registers, offset, value = function.bytes.unpack("CCsl", offset: index * 8)
      Instruction.new(code, registers & 15, registers >> 4, offset, value,
                      function.start + (index * 8))
    end
  end

  def chain_from(function)
    @chains[function] ||= begin
      below = callees(function).map { chain_from(_1) }.max_by { |chain| chain.sum(&:last) }
      [[function.name, frame_bytes(function)], *below]
    end
  end

  # A callback is one whose address it loads.
  def callees(function)
    symbols = relocations.fetch(function.section, {})
    starts = instructions(function).map { target(_1, symbols[_1.address]) }
    @functions.select { _1.section == ".text" && starts.include?(_1.start) }
  end

  def target(instruction, symbol)
    if instruction.code == CALL && instruction.from == 1
      (symbol || instruction.address) + ((instruction.value + 1) * 8)
    elsif instruction.code == WIDE_LOAD && symbol
      symbol + instruction.value
    end
  end

  def frame_bytes(function)
    used = instructions(function).each_cons(2).map { -stack_offset(*_1) }.push(1).max
    (used + ROUNDING - 1) / ROUNDING * ROUNDING
  end

  # Instructions of class 1 load, and those of 2 and 3 store.
  def stack_offset(instruction, following)
    case [instruction.code & 7, instruction.to, instruction.from]
    in [1, _, FRAME_POINTER] | [2 | 3, FRAME_POINTER, _] then instruction.offset
    in [_, _, FRAME_POINTER] if [instruction.code, following.code] == [MOVE, ADD]
      following.value
    else 0
    end
  end
end
