# frozen_string_literal: true

# Makes code, runs it and lets the GC have it, again and again, so that new code gets the addresses
# of old code. Each round's method has the round's number, and so have its class and its file; it is
# called from the line with that number in "caller.rb". ARGV[0] says how the GC runs.
require_relative "probe"

ROUNDS = 150
MODE = ARGV.fetch(0)

def make(round)
  eval("class Round#{round}; def step#{round}; Probe.burn(0.001); end; end; Round#{round}.new",
       TOPLEVEL_BINDING, "round#{round}.rb", 1)
end

def play(round)
  object = make(round)
  entry = eval("->(object) { object.step#{round} }", TOPLEVEL_BINDING, "caller.rb", round + 1)
  # Surviving three collections makes the code old, and only a major one frees it then.
  3.times { GC.start(full_mark: false) } if MODE == "major"
  entry.call(object)
  if MODE.end_with?("compact")
    MODE == "compact" ? GC.compact : GC.start
    entry.call(object)
  end
  object.class.send(:remove_method, "step#{round}")
  Object.send(:remove_const, "Round#{round}")
end

GC.auto_compact = true if MODE == "auto_compact"
ROUNDS.times do |round|
  play(round)
  GC.start(full_mark: MODE != "minor") unless MODE.end_with?("compact")
end
