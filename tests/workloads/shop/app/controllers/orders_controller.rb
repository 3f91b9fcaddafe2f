# frozen_string_literal: true

class OrdersController < ApplicationController
  skip_forgery_protection only: :create

  # Nothing is preloaded, on purpose: the view makes N+1 queries.
  def index
    @orders = Order.latest(10)
  end

  def show
    render json: Order.find(params[:id]).as_json(methods: :total)
  end

  def create
    fields = params.require(:order).permit(:customer_id, line_items: %i[product_id quantity])
    order = Order.new(customer_id: fields[:customer_id])
    order.line_items.build(fields[:line_items])
    order.save!
    render json: { id: order.id, total: order.total }, status: :created
  end
end
