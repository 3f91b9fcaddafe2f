# frozen_string_literal: true

require "logger"
require "securerandom"
require "rails"
require "active_record/railtie"
require "active_job/railtie"
require "action_controller/railtie"
require "action_view/railtie"
require_relative "../lib/middleware/served_by"

module Shop
  # Writes only in $SHOP_FOLDER, and asks the server at $SHOP_CARRIER_URL for shipping rates.
  class Application < Rails::Application
    config.load_defaults 7.2
    config.root = File.expand_path("..", __dir__)
    config.paths["log"] = File.join(ENV.fetch("SHOP_FOLDER"), "production.log")
    config.paths["tmp"] = File.join(ENV.fetch("SHOP_FOLDER"), "tmp")
    config.x.carrier_url = ENV.fetch("SHOP_CARRIER_URL")
    config.middleware.insert_before Rack::Runtime, ServedBy
  end
end
