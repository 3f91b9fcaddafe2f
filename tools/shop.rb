# frozen_string_literal: true

# Runs the Rails shop under load, and says how to trace it. tools/shop.sh starts it.
#
#   shop.rb RBLOUPE SECONDS
require_relative "../tests/e2e/support/apps"

PROGRAM = ARGV.fetch(0)
SECONDS = Float(ARGV.fetch(1))
SIGNALS = %w[INT TERM HUP].freeze

# A second Ctrl-C must not cut the cleaning up short.
SIGNALS.each do |signal|
  trap(signal) do
    SIGNALS.each { trap(_1, "IGNORE") }
    exit
  end
end

$stdout.sync = true
puts "Starting the shop."
Apps.rails do |shop|
  puts <<~TEXT
    The shop is at http://127.0.0.1:#{shop.port}/ and under load. Puma's pid is #{shop.pid}.
    In another terminal, try:

      sudo #{PROGRAM} record -d 30

    docs/guide/getting-started.md explains what it prints. Ctrl-C stops the shop and removes its data.
  TEXT
  shop.load(requests: 10**8, seconds: SECONDS, clients: 2, planted: true)
end
