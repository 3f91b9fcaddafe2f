# frozen_string_literal: true

# Prints what is lost without each capability, for docs/reference/supported-systems.md.
# $RECORD_OPTIONS adds options to `rbloupe record`, such as `--exits exact`.

require "etc"
require_relative "../../tests/e2e/support/capabilities"

class CapabilitiesBench < TracingTest
  include Capabilities

  SET = Capabilities.of_unit

  def lost_with(capabilities)
    options = ENV.fetch("RECORD_OPTIONS", "").split
    lost = abilities(capabilities, *options).reject { |_, works| works }.keys
    lost.empty? ? "nothing" : lost.join(", ")
  rescue Minitest::Assertion => e
    "everything: #{e.message[/rbloupe: (.*)/, 1]}"
  end

  def test_with_the_units_set
    paranoid = File.read("/proc/sys/kernel/perf_event_paranoid").chomp
    puts "Linux #{Etc.uname[:release]}, perf_event_paranoid #{paranoid}; what is lost"
    puts "with the unit's set: #{lost_with(SET)}"
    puts "with SYS_ADMIN too: #{lost_with(SET + %w[SYS_ADMIN])}"
  end

  def test_without_each = SET.each { puts "without #{_1}: #{lost_with(SET - [_1])}" }
end
