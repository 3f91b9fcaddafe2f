# frozen_string_literal: true

# Is busy in a stack of ARGV[0] frames, and saves what Ruby said about it in the file ARGV[1].
require_relative "probe"

def descend(left)
  left > 1 ? descend(left - 1) : Probe.here(0.1)
end

# The four others are <main> and the probe's.
descend(Integer(ARGV.fetch(0)) - 4)
Probe.save(ARGV.fetch(1))
