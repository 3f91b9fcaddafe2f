# frozen_string_literal: true

# With SHOP_LEAK=1, each request leaves one object behind.
if ENV.key?("SHOP_LEAK")
  require_relative "../../lib/audit"
  ActiveSupport.on_load(:action_controller_base) { before_action { Audit.note(request.get?) } }
end
