# frozen_string_literal: true

# Lists a subclass's `model` by name.
class DirectoriesController < ApplicationController
  def index
    @entries = model.order(:name).limit(30)
  end
end
