# frozen_string_literal: true

# The slow HTTP server that the Rails shop asks for shipping rates. It prints its port, and ends
# when its input does, so it cannot outlive the process that started it.
#
#   carrier.rb SECONDS       how long each answer takes, unless its query has `seconds`
require "socket"

DELAY = Float(ARGV.fetch(0))
BODY = '{"cents":750,"days":3}'
RESPONSE = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n" \
           "Content-Length: #{BODY.bytesize}\r\n\r\n#{BODY}".freeze

def answer(client)
  sleep Float(client.gets("\r\n\r\n").to_s[/seconds=([\d.]+)/, 1] || DELAY)
  client.write(RESPONSE)
rescue SystemCallError
  nil # The client has gone.
ensure
  client.close
end

server = TCPServer.new("127.0.0.1", 0)
$stdout.syswrite("#{server.addr[1]}\n")
Thread.new { loop { Thread.new(server.accept) { answer(_1) } } }.abort_on_exception = true
$stdin.read
