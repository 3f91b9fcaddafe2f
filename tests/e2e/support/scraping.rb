# frozen_string_literal: true

require "net/http"
require "socket"
require "yaml"
require_relative "tracing"

# Starts a real Prometheus on loopback, and asks it.
class ScrapingTest < TracingTest
  RULES = Rigs.tool("deploy/prometheus-rules.yml")

  def program(rig, name) = File.join(Rigs.folder(rig), name)

  def output_of(*command, **options)
    environment = { "no_proxy" => "127.0.0.1", "HOME" => dir }
    output, status = Open3.capture2e(environment, *command, **options)
    assert_predicate status, :success?, output
    output
  end

  def free_port = TCPServer.open("127.0.0.1", 0) { _1.addr[1] }

  # With a shipped configuration, but for its pace and what the block does to its job.
  def start_prometheus(file, path = program("prometheus", "prometheus"))
    config = YAML.load_file(file).merge("rule_files" => [RULES])
    yield config["scrape_configs"].first.merge!("scrape_interval" => "1s")
    free_port.tap do |port|
      start(path, "--log.level=error", "--config.file=#{script(config.to_yaml, "prometheus.yml")}",
            "--storage.tsdb.path=#{dir}/data", "--web.listen-address=127.0.0.1:#{port}")
    end
  end

  # The first value, or nil.
  def query(port, expression) = series(port, expression).values.first

  # The values by their labels.
  def series(port, expression)
    path = "/api/v1/query?#{URI.encode_www_form(query: expression)}"
    response = Net::HTTP.start("127.0.0.1", port, nil) { _1.get(path) }
    raise "#{expression}: #{response.body}" if %w[400 422].include?(response.code)
    return {} unless response.code == "200"

    JSON.parse(response.body).dig("data", "result").to_h { [_1["metric"], Float(_1["value"][1])] }
  rescue Errno::ECONNREFUSED
    {}
  end
end
