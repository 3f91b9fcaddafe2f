# frozen_string_literal: true

require "net/http"
require_relative "../../lib/delays"

class DelaysController < ApplicationController
  %i[many_queries many_queries_fixed slow_upstream hog].each do |name|
    define_method(name) { render json: Delays.public_send(name) }
  end
end
