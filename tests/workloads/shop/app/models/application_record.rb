# frozen_string_literal: true

class ApplicationRecord < ActiveRecord::Base
  primary_abstract_class

  # Orders grow with the load, so they are only ever read from the end of an index.
  scope :latest, ->(count) { order(id: :desc).limit(count) }
end
