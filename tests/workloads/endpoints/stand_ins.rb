# frozen_string_literal: true

# Short requests through methods that are named as Rails' are, for Rubies that cannot load Rails.
# Much of each is spent in middleware. ARGV[0] is how many each of two threads makes.
require_relative "burn"

STEP = 0.0001

module AbstractController
  class Base
    def process(action, *)
      name = action
      send(name)
    end
  end
end

module Rails
  class Engine
    def call(env)
      controller, action = env["route"]
      Burn.as("#{controller}##{action}", STEP)
      env["parameters"] = { id: 1, action: action }
      (env["controller"] = controller.new).process(action)
      Burn.as("#{controller}##{action}", STEP)
    end
  end
end

class Site < Rails::Engine; end

class BooksController < AbstractController::Base
  def index = Burn.as("#{self.class}#index", STEP)

  def show
    Burn.as("#{self.class}#show", STEP)
    sleep 0.0002
  end
end

class FilmsController < BooksController; end

ROUTES = [BooksController, FilmsController].product(%w[index show]).freeze
HEADERS = Array.new(80) { ["header #{_1}", ""] }.to_h.freeze

Array.new(2) do
  Thread.new do
    Integer(ARGV.fetch(0)).times do |turn|
      Site.new.call(HEADERS.merge("route" => ROUTES.sample))
      GC.start(full_mark: (turn % 400).zero?) if (turn % 100).zero?
    end
  end
end.each(&:join)
