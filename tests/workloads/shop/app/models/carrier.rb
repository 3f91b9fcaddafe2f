# frozen_string_literal: true

require "net/http"

# The shipping company's API.
class Carrier
  def self.rate(country:, grams:)
    query = { country: country, grams: grams }.to_query
    url = URI("#{Rails.configuration.x.carrier_url}/rates?#{query}")
    response = Net::HTTP.start(url.host, url.port, nil, read_timeout: 10) { _1.get(url) }
    response.value
    JSON.parse(response.body)
  end
end
