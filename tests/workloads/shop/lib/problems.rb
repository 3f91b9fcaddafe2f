# frozen_string_literal: true

require "erb"
require "ostruct"

# rubocop:disable Style/OpenStructUse
# Planted problems. Each method is one request's worth, and NAME_fixed does the same work well. A
# comment marks the line that a finding should name, and its kind.
module Problems
  LARGEST = (2**62) - 1
  SHAPES = Array.new(20) { Class.new { def sides = 4 }.new }.freeze
  SQUARES = Array.new(20, SHAPES.first).freeze
  Point = Struct.new(:east, :north)
  TEMPLATE = "<% 300.times do |row| %><%= row if row.odd? && row > 290 %><% end %>"
  ERB.new(TEMPLATE).def_method(singleton_class, "table")

  module Audited
    def audited? = true
  end

  class Entry
    include Audited
  end

  class << self
    def overflow = 10.times { sum_from(LARGEST) }
    def overflow_fixed = 10.times { sum_from(1) }

    def sum_from(seed)
      turn = (seed + 1) & 1 # overflow: side_exit
      turn += 1 while turn < 4000
    end

    def long_loop = await(:count_in_place)
    def long_loop_fixed = await(:count_by_call)

    def await(worker)
      @orders ||= Thread::Queue.new.tap { |orders| Thread.new { send(worker, orders) } }
      Thread::Queue.new.tap { @orders << _1 }.pop
    end

    def count_in_place(orders)
      while (receipt = orders.pop)
        turn = 0
        turn += 1 while turn < 40_000 # long_loop: interpreted_loop
        receipt << turn
      end
    end

    def count_by_call(orders)
      while (receipt = orders.pop)
        receipt << 10.times { sum_from(1) }
      end
    end

    def megamorphic = 1000.times { sides_of(SHAPES) }
    def megamorphic_fixed = 1000.times { sides_of(SQUARES) }

    def sides_of(shapes)
      sum = index = 0
      while index < 20
        sum += shapes[index].sides # megamorphic: dispatch
        index += 1
      end
    end

    def open_struct
      60.times { OpenStruct.new(east: 1, north: 2).east } # open_struct: definition
    end

    def open_struct_fixed = 60.times { Point.new(1, 2).east }

    def extend_each
      250.times { Object.new.extend(Audited).audited? } # extend_each: definition
    end

    def extend_each_fixed = 250.times { Entry.new.audited? }

    def redefine
      4.times do |turn|
        singleton_class.alias_method(:rate, turn.odd? ? :low : :high) # redefine: invalidation
        40.times { price(_1) }
      end
    end

    def redefine_fixed = 160.times { price(_1) }
    def price(amount) = (amount * rate) + (amount / rate) + (amount % rate)
    def low = 7
    def high = 19
    alias rate low

    def garbage
      2500.times { [[_1], [_1, _1], "label".dup] } # garbage: allocation
    end

    def garbage_fixed = 2500.times { _1 }

    def forced_gc
      GC.start if rand < 0.01 # forced_gc: gc
    end

    def forced_gc_fixed = rand

    def new_template
      ERB.new(TEMPLATE).result # new_template: compiling
    end

    def new_template_fixed = table
  end
end
# rubocop:enable Style/OpenStructUse
