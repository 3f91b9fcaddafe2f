# frozen_string_literal: true

class ApplicationController < ActionController::Base
  around_action :use_time_zone

  private

  def use_time_zone(&action) = Time.use_zone(cookies[:time_zone] || "UTC", &action)
end
