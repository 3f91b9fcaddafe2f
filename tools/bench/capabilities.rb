# frozen_string_literal: true

# Prints what is lost without each capability, for the table in docs/deploy.md. $RECORD_OPTIONS
# adds options to `rbloupe record`, such as `--exits exact`.

require "etc"
require_relative "../../tests/e2e/support/capabilities"

class CapabilitiesBench < TracingTest
  include Capabilities

  def lost_with(capabilities)
    lost = abilities(capabilities, *ENV.fetch("RECORD_OPTIONS", "").split).reject { _2 }.keys
    lost.empty? ? "nothing" : lost.join(", ")
  rescue Minitest::Assertion => e
    "everything: #{e.message[/rbloupe: (.*)/, 1]}"
  end

  def test_what_is_lost_without_each_capability
    set = Capabilities.of_unit
    puts "Linux #{Etc.uname[:release]}; what is lost"
    puts "with the unit's set: #{lost_with(set)}"
    puts "with SYS_ADMIN too: #{lost_with(set + %w[SYS_ADMIN])}"
    set.each { puts "without #{_1}: #{lost_with(set - [_1])}" }
  end
end
