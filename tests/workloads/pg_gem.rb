# frozen_string_literal: true

# Debian keeps the pg gem's files outside any gem's folder, and Active Record asks RubyGems for it.
require "pg"
Gem.loaded_specs["pg"] = Gem::Specification.new("pg", PG::VERSION)
