# frozen_string_literal: true

class ConfirmOrderJob < ApplicationJob
  def perform(order)
    lines = order.line_items.includes(:product).map { "#{_1.quantity} x #{_1.product.name}" }
    order.update_columns(receipt: lines.join("\n"), confirmed_at: Time.current)
  end
end
