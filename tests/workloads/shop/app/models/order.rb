# frozen_string_literal: true

class Order < ApplicationRecord
  belongs_to :customer
  has_many :line_items
  validates :line_items, presence: true

  after_create_commit { ConfirmOrderJob.perform_later(self) }

  def total = line_items.sum(&:total).round(2)
end
