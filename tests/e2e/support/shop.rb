# frozen_string_literal: true

require "json"
require "socket"
require_relative "rigs"

module Apps
  # The Rails shop while it runs, and its clients. `pid` is Puma's master, and `log` a file.
  class Shop
    # How long the upstream server takes to answer a :shipping_quote.
    CARRIER_SECONDS = 0.02
    ANSWER_SECONDS = 30

    Site = Struct.new(:label, :path, :line, :insn, :per_request)
    # Where each :gift_card request leaves compiled code, and how many times.
    PLANTED = Rigs.workload("shop/app/models/gift_card.rb").then do |path|
      source = File.read(path)
      Site.new("GiftCard#mix", path, source.lines.index { _1.include?("def mix") } + 2, "opt_plus",
               Integer(source[/CODE_LENGTH = (\d+)/, 1])).freeze
    end

    # Each gives a path, and for a POST also its JSON, from a random number.
    REQUESTS = {
      products: ->(number) { "/products?page=#{number % 8}" },
      product: ->(number) { "/products/#{(number % 200) + 1}" },
      product_json: ->(number) { "/products/#{(number % 200) + 1}.json" },
      categories: ->(_) { "/categories" },
      customers: ->(_) { "/customers" },
      orders: ->(_) { "/orders" },
      report: ->(_) { "/report" },
      shipping_quote: ->(number) { "/shipping_quote?customer_id=#{(number % 50) + 1}" },
      gift_card: ->(number) { "/gift_cards/#{number.to_s(16).rjust(PLANTED.per_request, "0")}" },
      **%i[many_queries many_queries_fixed slow_upstream hog].to_h do |name|
        [name, ->(_) { "/delays/#{name}" }]
      end,
      new_order: lambda do |number|
        items = [number, number + 1].map { { product_id: (_1 % 200) + 1, quantity: 2 } }
        ["/orders", { order: { customer_id: (number % 50) + 1, line_items: items } }]
      end
    }.freeze
    MIX = %i[products product product_json new_order categories products product report
             product_json shipping_quote products product orders new_order customers products
             product report product_json products].freeze
    PLANTED_MIX = MIX.each_slice(4).flat_map { [*_1, :gift_card] }.freeze

    Exchange = Struct.new(:name, :response)
    private_constant :Exchange

    attr_reader :pid, :workers, :port, :log

    def initialize(pid, workers, port, log)
      @pid = pid
      @workers = workers
      @port = port
      @log = log
      @address = Socket.sockaddr_in(port, "127.0.0.1")
      @answered = Hash.new(0)
      @counting = Mutex.new
    end

    # Sends requests, `clients` at a time, until `requests` are answered or `seconds` have passed,
    # and returns how many were. Any answer but a success raises. `planted: true` makes every fifth
    # request a :gift_card, and `only:` takes names in REQUESTS to send in place of the mix.
    def load(requests: 2000, seconds: 10, clients: 4, planted: false, only: nil)
      mix = Array(only || (planted ? PLANTED_MIX : MIX))
      deadline = Rigs.now + seconds
      random = Random.new(1)
      pending = {}
      sent = 0
      while sent < requests && Rigs.now < deadline
        name = mix[sent % mix.size]
        pending[send_request(*REQUESTS.fetch(name)[random.rand(2**32)])] = Exchange.new(name, +"")
        sent += 1
        receive(pending, leave: clients - 1)
      end
      receive(pending, leave: 0)
      sent
    ensure
      pending&.each_key(&:close)
    end

    # How many of `load`'s requests, or of those with this name, each worker has answered, by pid.
    def answered(name = nil)
      names = name ? [name] : REQUESTS.keys
      @counting.synchronize { workers.to_h { |pid| [pid, names.sum { @answered[[pid, _1]] }] } }
    end

    # The side exits that each worker has made at PLANTED, by pid: during the block, or else since
    # it was forked. They are exact while no `load` is under way.
    def planted_exits
      counts = -> { answered(:gift_card).transform_values { _1 * PLANTED.per_request } }
      return counts.call unless block_given?

      before = counts.call
      yield
      counts.call.to_h { |pid, count| [pid, count - before[pid]] }
    end

    # Each endpoint's percent of a lone worker's CPU time during the block, by its own clocks.
    def cpu_shares
      before = JSON.parse(fetch("/status"))
      yield
      after = JSON.parse(fetch("/status"))
      after["endpoint_cpu_s"].except("StatusesController#show").filter_map do |name, seconds|
        used = seconds - before["endpoint_cpu_s"].fetch(name, 0)
        [name, 100 * used / (after["cpu_s"] - before["cpu_s"])] if used.positive?
      end.to_h
    end

    # The body of one answer, which is not counted. With `json` the request is a POST.
    def fetch(path, json = nil)
      socket = send_request(path, json)
      response = +""
      wait_for([socket]) until read_to_end?(socket, response)
      check(path, response).partition("\r\n\r\n").last
    ensure
      socket&.close
    end

    private

    # A connection for each request lets Puma give it to the less busy worker.
    def send_request(path, json = nil)
      body = json && JSON.generate(json)
      head = "#{body ? "POST" : "GET"} #{path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
      head << "Content-Type: application/json\r\nContent-Length: #{body.bytesize}\r\n" if body
      Socket.new(:INET, :STREAM).tap do |socket|
        socket.connect(@address)
        socket.write("#{head}\r\n#{body}")
      end
    end

    # Reads answers until at most `leave` are pending.
    def receive(pending, leave:)
      while pending.size > leave
        ended = wait_for(pending.keys).select { read_to_end?(_1, pending[_1].response) }
        ended.each(&:close).each { count(*pending.delete(_1)) }
      end
    end

    def count(name, response)
      worker = Integer(check(name, response)[/^x-served-by: (\d+)/, 1])
      @counting.synchronize { @answered[[worker, name]] += 1 }
    end

    def wait_for(sockets)
      IO.select(sockets, nil, nil, ANSWER_SECONDS)&.first or
        raise "no answer in #{ANSWER_SECONDS} s: #{File.read(log)}"
    end

    def read_to_end?(socket, response)
      while (bytes = socket.read_nonblock(16_384, exception: false)).is_a?(String)
        response << bytes
      end
      bytes.nil?
    end

    def check(request, response)
      return response if response.start_with?("HTTP/1.1 2")

      raise "#{request} got #{response[/.*/].chomp.inspect}: #{File.read(log)}"
    end
  end
end
