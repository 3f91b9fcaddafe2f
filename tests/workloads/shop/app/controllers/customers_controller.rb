# frozen_string_literal: true

class CustomersController < DirectoriesController
  private

  def model = Customer
end
