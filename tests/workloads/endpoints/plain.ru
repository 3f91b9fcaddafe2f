# frozen_string_literal: true

require_relative "burn"

class Base
  def call(_env) = Burn.as("Echo#call") || [200, {}, []]
end

class Echo < Base; end

run Echo.new
