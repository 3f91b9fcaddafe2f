# frozen_string_literal: true

module ApplicationHelper
  def price_tag(amount) = tag.span(number_to_currency(amount), class: "price")
end
