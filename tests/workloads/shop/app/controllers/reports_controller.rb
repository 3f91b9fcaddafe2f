# frozen_string_literal: true

class ReportsController < ApplicationController
  def show
    sales = LineItem.includes(product: :category).latest(100)
    by_category = sales.group_by { |sale| sale.product.category.name }
    render json: by_category.transform_values { |group| group.sum(&:total).round(2) }
  end
end
