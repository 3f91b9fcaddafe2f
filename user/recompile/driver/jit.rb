# frozen_string_literal: true

module Recompile
  # What the two JITs have in common.
  class Jit
    PAGE = 4096
    MAX_BSS = 1 << 20

    def initialize(frame, codes)
      @frame = frame
      @codes = codes
    end

    def notify(hook, *arguments) = Vm.call("rb_#{name}_#{hook}", *arguments)

    private

    # Finds the code block's write position among the VM's variables, by how a compilation moves it.
    # Gives all the words that changed, each as its address and its two values.
    def calibrate
      range = variables
      before = words_in(range)
      code = yield
      changes = range.step(Vm::WORD).zip(before, words_in(range)).reject { _1[1] == _1[2] }
      moved = changes.select { |_, was, now| was.positive? && now.between?(was, PAGE) }
      @position, start = only(moved.select { |_, was, _| ((code - was) % PAGE).zero? })
      @start = code - start
      changes
    end

    def words_in(range) = Vm.read(range.begin, range.size).unpack("Q*")

    def only(found) = found.one? ? found.first : raise("this JIT's variables are not as expected")

    # The mappings of the VM's .data and .bss.
    def variables
      maps = File.readlines("/proc/self/maps").grep(/\A\S+ rw/).map do |line|
        Range.new(*line[/\S+/].split("-").map(&:hex), true)
      end
      own = maps.find { _1.cover?(Vm.address_of("rb_#{name}_call_threshold")) }
      near = maps.select { _1.size < MAX_BSS && (_1.end == own.begin || _1.begin == own.end) }
      [own, *near].then { |all| all.map(&:begin).min...all.map(&:end).max }
    end
  end
end
