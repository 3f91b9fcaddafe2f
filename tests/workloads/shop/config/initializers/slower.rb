# frozen_string_literal: true

# With SHOP_SLOWER=Controller#action, that action takes 30% more CPU time.
if (slower = ENV.fetch("SHOP_SLOWER", nil))
  ActiveSupport.on_load(:action_controller_base) do
    prepend_around_action(if: -> { "#{self.class}##{action_name}" == slower }) do |_, action|
      start = EndpointClocks.now
      action.call
      stop = EndpointClocks.now.then { _1 + (0.3 * (_1 - start)) }
      # One line takes nearly all of that time.
      20.times { Rack::Utils.escape(action_name) } while EndpointClocks.now < stop
    end
  end
end
