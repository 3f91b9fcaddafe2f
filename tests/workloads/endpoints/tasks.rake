# frozen_string_literal: true

require_relative "burn"

namespace :books do
  task(:prepare) { Burn.as("rake books:import") }
  task(:import, [:token] => :prepare) { Burn.as("rake books:import") }
  task(:count) { Burn.as("rake books:count") }
end

rule(/\Aexport:/) { Burn.as("rake (a file or a rule)") }
