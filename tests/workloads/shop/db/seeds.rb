# frozen_string_literal: true

# Every page is full from the start, so that it costs the same however many orders follow.
categories = %w[lamps lenses loupes maps compasses globes scales clocks]
Category.insert_all(categories.map { { name: _1 } })
Customer.insert_all(Array.new(50) { { name: "customer #{_1}", country: %w[CA FR JP][_1 % 3] } })
products = Array.new(200) do |number|
  { name: "brass item #{number}", category_id: (number % 8) + 1, cents: 499 + (number * 37),
    description: "Turned from solid brass, and polished by hand. " * 4 }
end
Product.insert_all(products)
Order.insert_all(Array.new(500) { { customer_id: (_1 % 50) + 1, confirmed_at: Time.current } })
line_items = Array.new(1000) do |number|
  { order_id: (number / 2) + 1, product_id: (number % 200) + 1, quantity: (number % 5) + 1 }
end
LineItem.insert_all(line_items)
