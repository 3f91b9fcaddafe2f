# frozen_string_literal: true

# Runs RuboCop's default cops over the named files of the running Ruby's standard library.
require "rubocop"

files = ARGV.map { |name| File.join(RbConfig::CONFIG.fetch("rubylibdir"), name) }
options = %w[--force-default-config --cache false --no-parallel --format offenses]
status = RuboCop::CLI.new.run(options + files)
exit(status == RuboCop::CLI::STATUS_ERROR ? 1 : 0)
