# frozen_string_literal: true

# Goes from Ruby to C and back, three times over, and then works in C. With `brief` it does not
# work, so that most samples find the VM on its way into a call or out of it.
#
#   callbacks.rb EXTENSION [brief|fiber]
#
# It says when it is ready, begins on a line of input, and says when it is done.
require ARGV.fetch(0)

BRIEF = ARGV[1] == "brief"
LIST = [1].freeze

def first
  nested { second }
end

def second
  nested_each(LIST) { third }
end

def third
  nested { BRIEF || work }
end

def cpu
  Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
end

$stdout.sync = true
puts
$stdin.gets
stop = cpu + Float(ENV.fetch("CALLBACKS_SECONDS", 0.2))
run = proc { 20.times { first } while cpu < stop }
ARGV[1] == "fiber" ? Fiber.new(&run).resume : run.call
puts
$stdin.gets
