# frozen_string_literal: true

# With SHOP_CLOCKS=1, the shop sums its threads' CPU time by endpoint, middleware included.
class EndpointClocks
  SECONDS = Hash.new(0)

  def self.now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

  def initialize(app)
    @app = app
  end

  def call(env)
    start = self.class.now
    @app.call(env).tap do
      controller = env.fetch("action_controller.instance")
      SECONDS["#{controller.class}##{controller.action_name}"] += self.class.now - start
    end
  end
end

if ENV.key?("SHOP_CLOCKS")
  Rails.configuration.middleware.insert(0, EndpointClocks)
  ActiveSupport.on_load(:active_job) do
    prepend(Module.new do
      def perform_now
        start = EndpointClocks.now
        super.tap { EndpointClocks::SECONDS[self.class.name] += EndpointClocks.now - start }
      end
    end)
  end
end
