# frozen_string_literal: true

# Planted waits. A comment marks the line that a finding should name, and its kind.
module Delays
  ORDERS = 20

  class << self
    def many_queries
      Order.latest(ORDERS).map do |order|
        order.customer.name # many_queries: n_plus_one
      end
    end

    def many_queries_fixed = Order.includes(:customer).latest(ORDERS).map { _1.customer.name }

    def slow_upstream
      url = URI("#{Rails.configuration.x.carrier_url}/rates?seconds=0.3")
      Net::HTTP.get(url) # slow_upstream: slow_io
    end

    def hog
      stop = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + 0.3
      until Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) > stop
        100_000.times.sum # hog: gvl_holder
      end
    end

    def nap
      sleep 1 # nap: sleep
    end
  end
end
