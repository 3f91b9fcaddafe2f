# frozen_string_literal: true

# Loaded before lint.rb, it prints Ruby's own count of all that the run allocates, as a last line.
require_relative "exact_allocations"

ExactAllocations.start
at_exit { puts "", ExactAllocations.finish }
