# frozen_string_literal: true

# Rails actions of each kind, and jobs. One route takes the name of its action from the URL.
require "logger"
require "rails"
require "action_controller/railtie"
require "active_job/railtie"
require_relative "burn"

ACTIONS = %w[search#search search#index books#index films#index pages#about pages#mail live#show
             admin/stats#show].freeze

class Mounted
  def call(_env) = MailJob.perform_now("Site#call") || [200, {}, []]
end

# On the way out, the request's env names its action.
Leaving = Struct.new(:app) do
  def call(env)
    app.call(env).tap do
      controller = env["action_controller.instance"]
      is_known = controller.is_a?(SearchController) && controller.action_name == "index"
      Burn.as("SearchController#index") if is_known
    end
  end
end

class Site < Rails::Application
  config.eager_load = false
  config.enable_reloading = false
  config.hosts.clear
  config.logger = Logger.new(nil)
  config.root = Dir.pwd
  config.secret_key_base = "none"
  config.active_support.report_deprecations = false
  config.middleware.use Leaving
  initialize!
  routes.draw do
    ACTIONS.each { get _1.tr("#", "/"), to: _1 }
    mount Mounted.new => "mounted"
    get "missing/:action", controller: "any"
  end
end

class ListsController < ActionController::Base
  around_action do |controller, action|
    Burn.as("#{controller.class}#index")
    action.call
  end

  def index
    extend Comparable
    Burn.as("#{self.class}#index")
    head :ok
  end
end

class BooksController < ListsController; end
class FilmsController < ListsController; end

class PagesController < ActionController::Base
  FileUtils.mkdir_p("pages")
  File.write("pages/about.html.erb", '<% Burn.as("PagesController#about") %>')
  prepend_view_path "."

  def mail = head(MailJob.perform_now("PagesController#mail") || :ok)
end

class SearchController < ActionController::Base
  def search = head(Burn.as("SearchController#search") || :ok)
  def index = head(Burn.as("SearchController#index") || :ok)
end

class LiveController < ActionController::Base
  include ActionController::Live

  def show = head(Burn.as("LiveController#show") || :ok)
end

class AnyController < ActionController::Base
  def action_missing(_name) = head(Burn.as("AnyController#_handle_action_missing") || :ok)
end

module Admin
  class StatsController < ActionController::API
    def show = render(json: [Burn.as("Admin::StatsController#show")])
  end
end

class MailJob < ActiveJob::Base
  def perform(name) = Burn.as(name)
end

class ReminderJob < MailJob; end

GC.disable # A GC would make the tracer forget the pairs of classes and actions that it has seen.
[*ACTIONS.map { _1.tr("#", "/") }, "mounted", "missing/#{ENV.fetch("SECRET")}"].each do |path|
  status, = Site.instance.call(Rack::MockRequest.env_for("/#{path}?token=#{ENV.fetch("SECRET")}"))
  raise "#{path}: #{status}" unless status == 200
end
GC.enable
ReminderJob.perform_now("ReminderJob")
Burn.as("no endpoint")
