# frozen_string_literal: true

# Rails actions of each kind, and jobs. One route takes the name of its action from the URL.
require "logger"
require "rails"
require "action_controller/railtie"
require "active_job/railtie"
require_relative "burn"

class Site < Rails::Application
  config.eager_load = false
  config.hosts.clear
  config.logger = Logger.new(nil)
  config.root = Dir.pwd
  config.secret_key_base = "none"
  config.active_support.report_deprecations = false
  initialize!
  routes.draw do
    %w[books#index films#index pages#about pages#mail admin/stats#show].each do |action|
      get action.tr("#", "/"), to: action
    end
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

["books/index", "films/index", "pages/about", "pages/mail", "admin/stats/show",
 "missing/#{ENV.fetch("SECRET")}"].each do |path|
  status, = Site.instance.call(Rack::MockRequest.env_for("/#{path}?token=#{ENV.fetch("SECRET")}"))
  raise "#{path}: #{status}" unless status == 200
end
ReminderJob.perform_now("ReminderJob")
Burn.as("no endpoint")
