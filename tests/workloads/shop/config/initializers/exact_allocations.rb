# frozen_string_literal: true

# With SHOP_ALLOCATIONS=1, /allocations/start starts Ruby's own count, and /allocations/finish
# answers with it.
class AllocationCount
  def initialize(app)
    @app = app
  end

  def call(env)
    step = env["PATH_INFO"][%r{\A/allocations/(start|finish)\z}, 1]
    step ? [200, {}, [ExactAllocations.public_send(step).to_s]] : @app.call(env)
  end
end

if ENV.key?("SHOP_ALLOCATIONS")
  require_relative "../../../exact_allocations"
  Rails.configuration.middleware.insert(0, AllocationCount)
end
