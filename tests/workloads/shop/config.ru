# frozen_string_literal: true

# A small shop in one file: Rails with SQLite, which keeps its data in $SHOP_FOLDER.
require "logger"
require "securerandom"
require "rails"
require "active_record/railtie"
require "action_controller/railtie"

ENV["DATABASE_URL"] = "sqlite3:#{ENV.fetch("SHOP_FOLDER")}/shop.sqlite3?timeout=10000"

class Shop < Rails::Application
  config.load_defaults 7.2
  config.root = ENV.fetch("SHOP_FOLDER")
  config.eager_load = true
  config.logger = Logger.new($stderr)
  config.log_level = :error
  config.secret_key_base = SecureRandom.hex(32)
  config.action_controller.default_protect_from_forgery = false
  config.active_record.sqlite3_production_warning = false

  routes.append do
    resources :products, only: %i[index show]
    resources :orders, only: :create
    resource :report, only: :show
  end
end
Shop.initialize!

ActiveRecord::Schema.verbose = false
ActiveRecord::Schema.define do
  create_table :products do |table|
    table.string :name, :category
    table.integer :cents
    table.timestamps
  end
  create_table :orders do |table|
    table.references :product
    table.integer :quantity
    table.timestamps
  end
end

class Product < ActiveRecord::Base
  has_many :orders

  def price = cents / 100.0
  def slug = "#{id}-#{name.parameterize}"
end

class Order < ActiveRecord::Base
  belongs_to :product
  validates :quantity, numericality: { in: 1..99 }

  def total = product.price * quantity
end

class ProductsController < ActionController::Base
  LIST = <<~ERB
    <ul>
      <% products.each do |product| %>
        <li><%= link_to product.name.titleize, "/products/\#{product.slug}" %>
          <%= number_to_currency product.price %></li>
      <% end %>
    </ul>
  ERB

  def index
    products = Product.order(:name).offset(params[:page].to_i * 25).limit(25)
    render inline: LIST, locals: { products: products }
  end

  def show
    render json: Product.find(params[:id]).as_json(methods: %i[price slug], include: :orders)
  end
end

class OrdersController < ActionController::Base
  # SQLite waits for a lock while holding the GVL, and refuses at once a write that follows a read
  # in one transaction. So a worker's threads take turns, and the product is read beforehand.
  WRITING = Mutex.new

  def create
    product = Product.find(params[:product_id])
    order = WRITING.synchronize { Order.create!(product: product, quantity: params[:quantity]) }
    render json: { id: order.id, total: order.total }, status: :created
  end
end

class ReportsController < ActionController::Base
  def show
    orders = Order.includes(:product).order(id: :desc).limit(100)
    by_category = orders.group_by { |order| order.product.category }
    render json: by_category.transform_values { |group| group.sum(&:total).round(2) }
  end
end

Product.transaction do
  categories = %w[lamps lenses loupes maps]
  200.times do |number|
    product = Product.create!(name: "brass item #{number}", category: categories[number % 4],
                              cents: 499 + (number * 37))
    product.orders.create!(quantity: (number % 5) + 1)
  end
end
# A SQLite connection must not cross a fork.
ActiveRecord::Base.connection_pool.disconnect!

run Shop
