# frozen_string_literal: true

class ShippingQuotesController < ApplicationController
  def show
    customer = Customer.find(params[:customer_id])
    render json: Carrier.rate(country: customer.country, grams: 500)
  end
end
