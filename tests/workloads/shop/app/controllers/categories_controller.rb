# frozen_string_literal: true

class CategoriesController < DirectoriesController
  private

  def model = Category
end
