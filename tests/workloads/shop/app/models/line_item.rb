# frozen_string_literal: true

class LineItem < ApplicationRecord
  belongs_to :order
  belongs_to :product
  validates :quantity, numericality: { in: 1..99 }

  def total = product.price * quantity
end
