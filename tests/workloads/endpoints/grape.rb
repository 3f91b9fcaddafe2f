# frozen_string_literal: true

require "logger"
require "grape"
require_relative "burn"

class Api < Grape::API
  resource :books do
    get { Burn.as("GET /books") }
    put(":id") { Burn.as("PUT /books/:id") }
  end
end

Api.call(Rack::MockRequest.env_for("/books"))
Api.call(Rack::MockRequest.env_for("/books/#{ENV.fetch("SECRET")}", method: "PUT"))
