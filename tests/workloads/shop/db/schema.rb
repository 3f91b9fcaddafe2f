# frozen_string_literal: true

ActiveRecord::Schema[7.2].define do
  create_table :categories do |table|
    table.string :name
  end
  create_table :customers do |table|
    table.string :name, :country
  end
  create_table :products do |table|
    table.references :category
    table.string :name, index: true
    table.text :description
    table.integer :cents
    table.timestamps
  end
  create_table :orders do |table|
    table.references :customer
    table.datetime :confirmed_at
    table.text :receipt
    table.timestamps
  end
  create_table :line_items do |table|
    table.references :order, :product
    table.integer :quantity
  end
end
