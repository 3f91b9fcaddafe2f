# frozen_string_literal: true

require_relative "config/environment"

# Each start has a new database.
ActiveRecord::Schema.verbose = false
load Rails.root.join("db/schema.rb")
load Rails.root.join("db/seeds.rb")
# A SQLite connection must not cross a fork.
ActiveRecord::Base.connection_pool.disconnect!

run Rails.application
