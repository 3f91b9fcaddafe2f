# frozen_string_literal: true

# Compacts the heap from new code, a frame deeper each time. So a stack's depth tells its round,
# even if none of its frames can be read.
def descend(left, &block) = left.zero? ? yield : descend(left - 1, &block)

300.times do |round|
  eval("def compact#{round} = GC.compact", TOPLEVEL_BINDING, "round#{round}.rb", 1)
  descend(round) { send(:"compact#{round}") }
end
