# frozen_string_literal: true

require_relative "burn"

run ->(_env) { Burn.as("block at lambda.ru:#{__LINE__}") || [200, {}, []] }
