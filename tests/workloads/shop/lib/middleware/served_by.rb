# frozen_string_literal: true

# Names the worker in each response.
class ServedBy
  def initialize(app)
    @app = app
  end

  def call(env)
    status, headers, body = @app.call(env)
    headers["x-served-by"] = Process.pid.to_s
    [status, headers, body]
  end
end
