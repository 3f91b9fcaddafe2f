# frozen_string_literal: true

class GiftCardsController < ApplicationController
  def show
    card = GiftCard.new(code: params[:code])
    return render json: card.errors, status: :bad_request if card.invalid?

    render json: { code: card.code, checksum: card.checksum }
  end
end
