# frozen_string_literal: true

# Makes up a web server's log, parses it and reports on it, for about three seconds. Like most real
# code, it leaves YJIT in a few places that are easy to miss.
require "erb"
require "json"
require "time"

Request = Struct.new(:time, :visitor, :path, :status, :bytes)

class LogWriter
  PATHS = %w[/ /cart /checkout /products/1 /products/2 /search?q=loupe].freeze
  STATUSES = [200, 200, 200, 200, 304, 404, 500].freeze

  def initialize
    @random = Random.new(1)
    @time = Time.utc(2026, 1, 1)
  end

  def line
    @time += @random.rand(3)
    format('%<time>s visitor-%<visitor>d "GET %<path>s" %<status>d %<bytes>d',
           time: @time.iso8601, visitor: @random.rand(500), path: PATHS.sample(random: @random),
           status: STATUSES.sample(random: @random), bytes: @random.rand(50_000))
  end
end

module LogParser
  LINE = /\A(\S+) (\S+) "GET (\S+)" (\d+) (\d+)\z/

  def self.parse(line)
    time, visitor, path, status, bytes = LINE.match(line).captures
    Request.new(Time.iso8601(time), visitor, path, Integer(status), Integer(bytes))
  end
end

class Traffic
  PAGE = ERB.new(<<~HTML)
    <% rows.each do |path, bytes| %>
      <tr><td><%= ERB::Util.h(path) %></td><td><%= bytes %></td></tr>
    <% end %>
  HTML

  def initialize(requests)
    @requests = requests
  end

  def route(path, query = nil)
    query ? "#{path} with a query" : path.sub(/\d+/, ":id")
  end

  # YJIT compiles a splat for one length, and exits when a request has the other.
  def routes
    @requests.map { |request| route(*request.path.split("?")) }.tally
  end

  # Sizes pile up in the low bits of one number, until the shift overflows and YJIT exits.
  def fingerprint
    @requests.inject(0) { |bits, request| ((bits << 8) ^ request.bytes) % 0x3FFF_FFFF_FFFF_FFFF }
  end

  def to_html
    rows = @requests.group_by(&:path).transform_values { |group| group.sum(&:bytes) }
    PAGE.result_with_hash(rows: rows.sort_by { |_, bytes| -bytes })
  end

  def summary
    JSON.generate(routes: routes, fingerprint: fingerprint,
                  statuses: @requests.map(&:status).tally)
  end
end

writer = LogWriter.new
deadline = Process.clock_gettime(Process::CLOCK_MONOTONIC) + 3
lines = 0
while Process.clock_gettime(Process::CLOCK_MONOTONIC) < deadline
  traffic = Traffic.new(Array.new(500) { writer.line }.map { |line| LogParser.parse(line) })
  traffic.to_html
  lines += JSON.parse(traffic.summary).fetch("statuses").values.sum
end
puts "Analysed #{lines} log lines."
