# frozen_string_literal: true

Rails.application.routes.draw do
  root "products#index"
  resources :products, only: %i[index show]
  resources :categories, :customers, only: :index
  resources :orders, only: %i[index show create]
  resources :gift_cards, only: :show, param: :code
  %w[many_queries many_queries_fixed slow_upstream hog].each { get "delays/#{_1}" }
  resource :shipping_quote, :report, :status, only: :show
end
