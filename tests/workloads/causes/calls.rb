# frozen_string_literal: true

# Runs each method of Calls for some CPU time. With --yjit-stats, it prints as JSON how many dynamic
# calls the VM counted for each turn of each.
require "json"

WORK = "count = 0; count += 1 while count < 300; count"

def with_work(type, *heads) = type.tap { heads.each { type.class_eval("def #{_1}; #{WORK}; end") } }

SHAPES = Array.new(8) do |number|
  Object.const_set(:"Shape#{number}", with_work(Class.new, "area", "+(other)")).new
end
Plain = with_work(Class.new, "area", "hash", "===(other)")
Ghost = with_work(Class.new, "method_missing(name)")
Source = Class.new { class_eval("def to_a; #{WORK}; []; end; def to_proc; #{WORK}; proc {}; end") }

# `super` with a block argument that has to be converted goes through dynamic dispatch.
class Heir < Plain
  def area = super(&SOURCE)
end

PLAIN = Plain.new
GHOST = Ghost.new
SOURCE = Source.new
Plain.class_eval("define_method(:made) { #{WORK} }")
HEIR = Heir.new
SPECIAL = Plain.new.extend(Comparable)
TABLE = (1..20).to_h { [_1, _1] }
DEFAULTS = eval("Hash.new { #{WORK} }")
CALLABLE = eval("proc { #{WORK} }")

module Calls
  class << self
    # These go through dynamic dispatch.
    def megamorphic(turn) = SHAPES[turn % 8].area
    def operator(turn) = SHAPES[turn % 8] + 1
    def sent(turn) = SHAPES[turn % 8].__send__(:area)
    def missing(_turn) = GHOST.anything
    def singleton(_turn) = SPECIAL.area
    def defined(_turn) = SPECIAL.made
    def converted(_turn) = PLAIN.area(&SOURCE)
    def parent(_turn) = HEIR.area

    # These do not, though C code calls a Ruby method or block for most of them.
    def monomorphic(_turn) = PLAIN.area
    def polymorphic(turn) = SHAPES[turn % 3].area
    def hashed(_turn) = TABLE[PLAIN]
    def defaulted(_turn) = DEFAULTS[1]
    def splatted(_turn) = [*SOURCE]
    def called(_turn) = CALLABLE.call
    def from_c(_turn) = PLAIN.public_send(:area)
    def matched(turn) = (case turn when *[PLAIN] then 1 end)
  end
end

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def dynamic_calls = RubyVM::YJIT.runtime_stats.to_h[:num_send_dynamic].to_i

rates = Calls.singleton_methods.to_h do |name|
  batch = eval("proc { turn = 0; Calls.#{name}(turn) while (turn += 1) <= 1000; 1000 }")
  before = dynamic_calls
  deadline = cpu_time + 0.05
  turns = 0
  turns += batch.call while cpu_time < deadline
  [name, (dynamic_calls - before).fdiv(turns).round(1)]
end
puts JSON.generate(rates)
