# frozen_string_literal: true

# Has compiled code invalidated in each way, from a method that is named after the way. It ends by
# printing YJIT's counters as JSON. With "harmless" it changes only what no compiled code uses.
require "json"

LIMIT = Object.new

def callee = 1

def calls = callee

def reads = LIMIT

def computes(number) = [number % 7, 3].max

def allocates = [callee].first

def captures(escape)
  local = rand
  binding if escape
  rand + local
end

def warm = 100.times { [calls, reads, computes(9), allocates, captures(false)] }

def cause_method = Object.define_method(:callee) { 2 }

def cause_constant = Object.const_set(:LIMIT, Object.send(:remove_const, :LIMIT))

def cause_basic_operator = [Integer.define_method(:%) { _1 }, Array.define_method(:max) { last }]

def cause_singleton_class = [].singleton_class

def cause_escaped_environment = captures(true)

def cause_ractor = Ractor.new { 1 }

def cause_tracepoint = TracePoint.new(:line) { nil }.enable { nil }

def cause_harmless
  1000.times do |turn|
    Object.define_method(:"unused#{turn}") { turn }
    Object.const_set(:"UNUSED#{turn}", turn)
  end
end

kinds = %w[method constant basic_operator singleton_class escaped_environment ractor tracepoint]
(ARGV.empty? ? kinds : ARGV).each do |kind|
  warm
  send(:"cause_#{kind}")
end
puts JSON.generate(RubyVM::YJIT.runtime_stats) if RubyVM::YJIT.enabled?
