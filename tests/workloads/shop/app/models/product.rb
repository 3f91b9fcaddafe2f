# frozen_string_literal: true

class Product < ApplicationRecord
  belongs_to :category
  has_many :line_items

  def price = cents / 100.0
  def to_param = "#{id}-#{name.parameterize}"
end
