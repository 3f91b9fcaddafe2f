# frozen_string_literal: true

# Each method of Faults leaves JIT code for one cause, and the method of the same name in Cures
# follows the advice. The causes that change the whole process come last.
LARGE = (2**62) - 1
PATTERN = /#{LARGE}/
KINDS = Array.new(8) { Object.const_set(:"Kind#{_1}", Class.new { def [](_) = 1 }) }
THINGS = KINDS.map(&:new)

def take(first = 0, second = 0) = first || second
def options(size: 0) = size
def hold(&block) = block
def watch = TracePoint.new(:call) { nil }.enable(target: method(:options)) { nil }

# YJIT compiles nothing of a method whose first instruction would exit, so some start with `itself`.
module Faults
  class << self
    def sum(left, right) = left + right
    def difference(left, right) = left - right
    def product(left, right) = left * right
    def successor(number) = number.succ
    def shift(number) = number << 40
    def quotient(left, right) = left / right
    def remainder(left, right) = left % right
    def once(text) = text.match?(/#{LARGE}/o)
    def definition(object) = def object.made = 1
    def keywords_in_array(hash) = [1, **hash]
    def flip_flop(number) = itself && (1 if (number == 1)..(number == 2))
    def index(list, position) = list[position]
    def mixed_sum(left, right) = left + right
    def integer_and_nil(number) = number == nil
    def append(text, more) = text << more
    def double_splat(hash) = options(**hash, &nil)
    def unequal(thing) = thing != 1
    def interpolation(thing) = "<#{thing}>"
    def many_lookups(thing) = thing[0]
    def many_classes(kind) = kind.new
    def kind(type) = 1.is_a?(type)
    def byte(position) = "abc".getbyte(position)
    def amount(bits) = 1 << bits
    def splat(values) = take(*values)
    def block_argument(block) = [1].each_slice(1, &block)
    def symbol_block(&block) = itself && [1].each(&block)
    def no_block(&block) = block&.call
    def spread(values) = each_of(values) { |first,| first }
    def each_of(values) = yield(values)
    def variable_with_ractors = @none
    def traced = itself
    def constant = itself && RESET
    def literal_freeze = itself && "text".freeze

    def reassign(&block)
      block = block_given?
      block.itself
    end

    def rest(values)
      first, *others = values
      first || others
    end

    def lengths(values)
      a, b, c, d, e, f, g = values
      a || b || c || d || e || f || g
    end

    def not_array(values)
      first, second = values
      first || second
    end

    def large_case(number)
      case number
      when 0 then :none
      when 1 then :one
      end
    end

    def used_block(&block)
      block.arity
      [1].each(&block)
    end

    def captured_block(&block)
      hold { nil }
      GC.start(full_mark: false)
      block.arity
    end

    # The Symbol makes each level enter JIT code anew, so each returns to code that was thrown away.
    def invalidated(depth, now)
      depth.zero? ? now && watch : invalidated(depth - 1, now, &:itself)
      nil
    end

    def interrupted(count)
      while (count -= 1) >= 0
        spins = Math.sqrt(count).to_s.size.is_a?(Integer) ? 500 : 0
        spins -= 1 while spins > 0
      end
    end
  end

  # In `class << self`, constants would be looked up another way.
  def self.two_constants = itself && FIRST && SECOND
  def self.check(number) = number >= 100 && late_constant(number)
  def self.late_constant(number) = number > LARGE
  def self.constant_with_ractors = itself && LARGE

  # Without frozen literals.
  module_eval(<<~RUBY, __FILE__, __LINE__ + 1)
    def self.literal_store(hash) = (hash["key"] = 1; nil)
    def self.literal_lookup(object) = object["key"]
  RUBY
end

module Cures
  class << self
    def sum(left, right) = (left & 0xffff) + right
    def shift(number) = (number & 0xffff) << 40
    def quotient(left, right) = right.zero? ? 0 : left / right
    def once(text) = text.match?(PATTERN)
    def keywords_in_array(hash) = [1] << hash
    def flip_flop(number) = (@inside = number != 2 if @inside || number == 1)
    def index(list, position) = Range === position ? list.slice(position) : list[position]
    def mixed_sum(left, right) = Float === left ? left + right : right + left
    def integer_and_nil(number) = nil == number
    def append(text, more) = String === more ? text << more : text.concat(more)
    def double_splat(hash) = options(**(hash || {}), &nil)
    def unequal(thing) = !(thing == 1)
    def interpolation(thing) = "<#{thing.to_s}>"
    def kind(type) = type === 1
    def byte(position) = position.between?(0, 2) ? "abc".getbyte(position) : nil
    def amount(bits) = 1 * (2**bits)
    def splat(values) = take(values[0], values[1])
    def block_argument(block) = block ? [1].each_slice(1, &block) : [1].each_slice(1)
    def no_block = (yield if block_given?)
    def spread(values) = each_of(values) { |pair| pair[0] }
    def each_of(values) = yield(values)
    def rest(values) = values[0] || values.drop(1)
    def lengths(values) = values[0] || values[6]
    def large_case(number) = (:none if number == 0) || (:one if number == 1)
    def literal_store(hash) = (hash["key"] = 1; nil)
    def literal_lookup(object) = object["key"]

    def many_lookups(thing)
      case thing
      when Kind0 then thing[0]
      when Array then thing[0]
      else thing[0]
      end
    end

    def reassign
      given = block_given?
      given.itself
    end

    def used_block(&block)
      given = block
      given.arity
      [1].each(&given)
    end

    def captured_block(&block)
      given = block
      hold { nil }
      GC.start(full_mark: false)
      given.arity
    end
  end
end

module Faults
  # Its methods have the instance variables.
  class Record
    def initialize(*names) = names.each { instance_variable_set(_1, 1) }
    def frozen = @size = 2
    def once_frozen = @size = 2
    def shape = @size
  end
end

def repeat(count, choices)
  count.times do |turn|
    yield choices[turn % choices.size]
  rescue ZeroDivisionError, FrozenError, TypeError
    nil
  end
end

# `first` and `later` are lists of arguments: the JIT compiles for the first. The calls go through
# C code, so that it knows nothing else about them.
def provoke(name, first, later = first, &block)
  [Faults, Cures].select { _1.respond_to?(name) }.each do |owner|
    repeat(40, first) { owner.public_send(name, *_1, &block) }
    repeat(200, later) { owner.public_send(name, *_1, &block) }
  end
end

def provoke_records(name, first, later)
  repeat(40, first) { _1.public_send(name) }
  repeat(200, later) { _1.public_send(name) }
end

def each_alone(values) = values.map { [_1] }

provoke :sum, [[1, 1]], [[LARGE, 1]]
provoke :difference, [[1, 2]], [[-LARGE, 2]]
provoke :product, [[1, 2]], [[2**31, 2**31]]
provoke :successor, [[1]], [[LARGE]]
provoke :shift, [[1]], [[2**22]]
provoke :quotient, [[1, 1]], [[1, 0]]
provoke :remainder, [[1, 1]], [[1, 0]]
provoke :once, [["text"]]
provoke :reassign, [[]]
provoke :definition, [[Object.new]]
provoke :keywords_in_array, [[{ size: 1 }]]
provoke :flip_flop, each_alone(0..3)
provoke :rest, [[[1, 2]]]
provoke :literal_store, [[{}]]
provoke :literal_lookup, [[THINGS.first]]
provoke :index, [[[1], 0]], [[[1], 0..1]]
provoke :mixed_sum, [[1, 1]], [[1.5, 1]]
provoke :integer_and_nil, [[1]]
provoke :append, [[+"", "a"]], [[+"", 65]]
provoke :double_splat, [[{ size: 1 }]], [[nil]]
provoke :not_array, [[[1, 2]]], each_alone(THINGS)
provoke :lengths, [[[1] * 7]], each_alone(Array.new(7) { [1] * _1 })
provoke :spread, [[[1, 2]]]
provoke :unequal, each_alone(THINGS)
provoke :interpolation, each_alone(THINGS)
provoke :many_lookups, [[THINGS.first]], each_alone([THINGS[1], [1], THINGS.last])
provoke :many_classes, each_alone(KINDS)
provoke :large_case, each_alone(0..39)
provoke :kind, [[Range]], [[Regexp]]
provoke :byte, [[0]], [[3]]
provoke :amount, [[1]], [[2]]
provoke :splat, [[[1]]], [[[1, 2]]]
provoke :block_argument, [[nil]], [[proc {}]]
200.times { Faults.symbol_block(&:itself) }
provoke :no_block, [[]]
provoke(:used_block, [[]]) { nil }
provoke(:captured_block, [[]]) { nil }

record = Faults::Record.new(:@size)
provoke_records :frozen, RubyVM::YJIT.enabled? ? [record.dup.freeze] : [record], [record.dup.freeze]
provoke_records :once_frozen, [record.dup.freeze], [record]
provoke_records :shape, [record], Array.new(20) { Faults::Record.new(:"@other#{_1}", :@size) }

def reset(name) = Object.const_set(name, Object.send(:remove_const, name))

RESET = FIRST = SECOND = 1
30.times do
  40.times { Faults.constant }
  reset :RESET
end

# ZJIT compiles a method twice at most.
%i[FIRST SECOND SECOND].each do |name|
  provoke :two_constants, [[]]
  reset name
end

turn = 0
Faults.check(turn) while (turn += 1) <= 300

# Each thread runs until the other has been switched in often enough.
provoke :interrupted, [[3]]
switches = 0
last = nil
Array.new(2) do |own|
  Thread.new do
    Thread.current.priority = -3
    while switches < 30
      switches += 1 if last != own
      last = own
      Faults.interrupted(20)
    end
  end
end.each(&:join)

Faults.invalidated(100, false)
Faults.invalidated(100, true)

String.class_eval { def freeze = self }
provoke :literal_freeze, [[]]

Warning[:experimental] = false
Ractor.new { nil }
provoke :constant_with_ractors, [[]]
provoke :variable_with_ractors, [[]]

TracePoint.new(:return) { nil }.enable { nil }
provoke :traced, [[]]
