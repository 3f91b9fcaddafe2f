# frozen_string_literal: true

# With SHOP_TIMES=FILE, one request in a hundred takes a second longer. The file gets a line for
# each request: its thread's id, when it began, how long it took, and whether it was one of those.
class RequestTimes
  def initialize(app)
    @app = app
    @log = File.open(ENV.fetch("SHOP_TIMES"), "a").tap { _1.sync = true }
  end

  def call(env)
    start = Time.now.to_f
    @app.call(env).tap do
      line = [Thread.current.native_thread_id, start, Time.now.to_f - start,
              env.key?("shop.delayed")]
      env["rack.after_reply"] << -> { @log.write("#{line.join(" ")}\n") }
    end
  end
end

if ENV.key?("SHOP_TIMES")
  require_relative "../../lib/delays"
  Rails.configuration.middleware.insert(0, RequestTimes)
  turns = Concurrent::AtomicFixnum.new
  ActiveSupport.on_load(:action_controller_base) do
    before_action { request.env["shop.delayed"] = Delays.nap if (turns.increment % 100).zero? }
  end
end
