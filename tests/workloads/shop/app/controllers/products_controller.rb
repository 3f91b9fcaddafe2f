# frozen_string_literal: true

class ProductsController < ApplicationController
  PAGE_SIZE = 25

  def index
    @page = params[:page].to_i
    @products = Product.includes(:category).order(:name).offset(@page * PAGE_SIZE).limit(PAGE_SIZE)
  end

  def show
    @product = Product.find(params[:id])
    @sales = @product.line_items.latest(5)
    respond_to do |format|
      format.html
      format.json { render json: @product.as_json(methods: :price).merge(sales: @sales) }
    end
  end
end
