# frozen_string_literal: true

require "minitest"
require_relative "rubies"

# Divides the tests between `make test`, which sets SUITE=basic, and `make test-rest`, which sets
# SUITE=rest. Each test is in exactly one part, and a file that is run by hand runs both.
#
# A test is in the rest if its name holds one of Rubies::MATRIX, or if one of these precedes it:
#
#   needs_conda   it runs a Ruby from conda-forge
#   slow_test     it takes long, and a quicker test covers the same feature
module Suite
  PART = ENV.fetch("SUITE", nil)

  def needs_conda = @next_is_in_rest = true
  alias slow_test needs_conda

  def runnable_methods = super.select { [nil, part_of(_1)].include?(PART) }

  private

  def marked = @marked ||= []

  def method_added(name)
    super
    marked << name.to_s if @next_is_in_rest
    @next_is_in_rest = false
  end

  def part_of(test)
    marked.include?(test) || Rubies::MATRIX.any? { test.include?(_1) } ? "rest" : "basic"
  end
end

abort "SUITE is basic or rest" unless [nil, "basic", "rest"].include?(Suite::PART)
Minitest::Test.singleton_class.prepend(Suite)

# One part of a file may be empty, but a file with no test at all proves nothing.
Minitest.after_run do
  tests = Minitest::Runnable.runnables.flat_map { _1.methods_matching(/\Atest_/) }
  abort "there is no test in this file" if tests.empty? && $PROGRAM_NAME.end_with?("_test.rb")
end
