# frozen_string_literal: true

# With SHOP_PROBLEM=NAME, each request also runs that method of lib/problems.rb.
if (problem = ENV.fetch("SHOP_PROBLEM", nil))
  require_relative "../../lib/problems"
  ActiveSupport.on_load(:action_controller_base) { before_action { Problems.public_send(problem) } }
end
