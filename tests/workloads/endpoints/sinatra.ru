# frozen_string_literal: true

require "sinatra/base"
require_relative "burn"

class Store < Sinatra::Base
  %w[/ /books/ /books/:id].each { |path| get(path) { Burn.as("GET #{path}").to_s } }
  post("/books") { Burn.as("POST /books").to_s }
end

run Store
