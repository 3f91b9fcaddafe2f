# frozen_string_literal: true

require "openssl"
require "socket"
require_relative "../rigs"
require_relative "otlp_request"
require_relative "pyroscope_request"

module Push
  PROTOCOLS = { otlp: OtlpRequest, pyroscope: PyroscopeRequest }.freeze

  # A strict stand-in, on loopback, for both an OTLP receiver and Pyroscope.
  class Receiver
    Request = Struct.new(:protocol, :path, :headers, :body, :content, :at, :status)

    # The handler gets each valid request. It gives nil to take it, :hang_up, or an array of a
    # status and optionally headers and a body.
    attr_accessor :handler
    attr_reader :requests

    # Afterwards it raises if any request broke a rule.
    def self.run(**options)
      receiver = new(**options)
      yield(receiver).tap { receiver.check }
    ensure
      receiver&.close
    end

    # While it is down it keeps its port, and connections are refused.
    def initialize(tls: nil, down: false, handler: nil, port: 0)
      @socket = Socket.new(:INET, :STREAM).tap { _1.bind(Addrinfo.tcp("127.0.0.1", port)) }
      @tls = tls
      @handler = handler
      @requests, @faults, @threads = Array.new(3) { [] }
      @times = {}
      listen unless down
    end

    def url = "http#{"s" if @tls}://127.0.0.1:#{@socket.local_address.ip_port}"
    def options = PROTOCOLS.keys.flat_map { ["--#{_1}", url] }
    def of(protocol) = requests.select { _1.protocol == protocol }
    def taken(protocol) = of(protocol).select { _1.status == 200 }
    def profiles(protocol) = taken(protocol).flat_map { _1.content.profiles }.uniq(&:id)
    def cpu_samples(protocol) = profiles(protocol).sum(&:cpu_samples)
    def check = @faults.empty? || raise(@faults.first)

    def listen
      @socket.listen(16)
      @listen ||= Thread.new do
        loop { @threads << Thread.new(@socket.accept.first) { converse(_1) } }
      end
    end

    def close
      [@listen, *@threads].compact.each { _1.kill.join }
      @socket.close
    end

    private

    def converse(socket)
      stream = @tls ? OpenSSL::SSL::SSLSocket.new(socket, @tls).accept : socket
      while (head = stream.gets("\r\n\r\n"))
        status, headers, body = answer(read(head, stream))
        break if status == :hang_up

        lines = headers.to_h.merge("Content-Length" => body.to_s.bytesize).map { _1.join(": ") }
        stream.write("HTTP/1.1 #{status} Said\r\n#{lines.join("\r\n")}\r\n\r\n#{body}")
      end
    rescue SystemCallError, OpenSSL::SSL::SSLError
      nil # The client has gone, or was not let in.
    rescue StandardError => e
      @faults << e
    ensure
      socket.close
    end

    def read(head, stream)
      first, *lines = head.split("\r\n")
      path = first[%r{\APOST (\S+) HTTP/1\.1\z}, 1] or raise Invalid, first
      headers = Push.unique_hash(lines.map { _1.split(": ", 2) }.map { |k, v| [k.downcase, v] })
      protocol, reader = PROTOCOLS.find { |_, type| type::TYPE == headers["content-type"] }
      Push.insist(reader && path.end_with?(reader::PATH, "/as-is"), "nothing at #{path}")
      body = stream.read(Integer(headers.fetch("content-length")))
      raise Errno::ECONNRESET if body.to_s.bytesize < headers["content-length"].to_i

      Request.new(protocol, path, headers, body, reader.new(body, headers), Rigs.now)
    end

    def answer(request)
      request.content.profiles.each { Push.check_limits(_1) }
      requests << request
      reply = handler&.call(request) || take(request)
      request.status, = reply
      reply
    end

    def take(request)
      request.content.profiles.each do |profile|
        place = [request.protocol, profile.type, profile.labels, profile.unix_ns / 1_000_000]
        Push.insist((@times[place] ||= profile.id) == profile.id, "Pyroscope would see a copy")
      end
      [200, { "Content-Type" => request.headers["content-type"] }]
    end
  end
end
