# frozen_string_literal: true

# As churn.rb, but only the part that ARGV[0] names is new in each round. The rest lives on, so it
# cannot tell the new code from the old that had its addresses.
require_relative "probe"

module Shared
  def step = Probe.burn(0.0004)
end

class Host
  def block(round) = eval("-> { Probe.burn(0.0004) }", binding, format("round%03d.rb", round), 1)
end

# Each gives an object, and the method to call on it.
def new_method(round)
  Host.class_eval("def step = Probe.burn(0.0004)", format("round%03d.rb", round), 1)
  [Host.new, :step]
end

def new_eval(round) = [Host.new.block(round), :call]

def new_owner(round)
  owner = Object.const_set(:"Round#{round}", Class.new)
  owner.define_method(:step, Shared.instance_method(:step))
  Object.send(:remove_const, :"Round#{round}")
  [owner.new, :step]
end

def play(round)
  object, name = send("new_#{ARGV.fetch(0)}", round)
  eval("->(object) { object.#{name} }", TOPLEVEL_BINDING, "caller.rb", round + 1).call(object)
end

# The addresses come round again only once the heap has settled.
400.times do |round|
  play(round)
  Host.remove_method(:step) if Host.method_defined?(:step)
  2.times { GC.start }
end
