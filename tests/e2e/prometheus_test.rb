# frozen_string_literal: true

require "socket"
require "yaml"
require_relative "support/apps"
require_relative "support/serving"
require_relative "support/tracing"

# A real Prometheus, promtool and pprof against `serve` and the files in tools/deploy.
class PrometheusTest < TracingTest
  CONFIG = Rigs.tool("deploy/prometheus.yml")
  JIT_IS_BUSY = 'rate(rbloupe_cpu_seconds_total{tier="jit"}[1m]) > 0'
  RULES = Rigs.tool("deploy/prometheus-rules.yml")

  def program(rig, name) = File.join(Rigs.folder(rig), name)

  def output_of(*command, **options)
    environment = { "no_proxy" => "127.0.0.1", "HOME" => dir }
    output, status = Open3.capture2e(environment, *command, **options)
    assert_predicate status, :success?, output
    output
  end

  def promtool(*words, **options) = output_of(program("prometheus", "promtool"), *words, **options)

  def test_promtool_accepts_the_files_and_each_alert_fires_when_it_should
    assert_match(/SUCCESS: 11 rules/, promtool("check", "config", CONFIG))
    promtool("test", "rules", File.join(__dir__, "prometheus_rules.yml"))
  end

  def test_the_rules_and_the_manual_use_the_metrics_that_there_are
    table = File.read(File.join(Rigs::CHECKOUT, "user/serve/metric_table.h"))
    names = table.scan(/X\(\w+, "(\w+)"/).flatten
    manual = File.read(File.join(Rigs::CHECKOUT, "docs/metrics.md"))

    assert_empty File.read(RULES).scan(/(?<!:)rbloupe_(\w+)/).flatten - names
    assert_equal names, manual.scan(/^\| `rbloupe_(\w+)`/).flatten
  end

  def test_prometheus_answers_a_query_about_rails_under_load_and_pprof_reads_it
    Apps.rails do |shop|
      Serving.run("-p", shop.pid, "--rate", 99, "--rotate", "3s") do |serving|
        port = start_prometheus(serving)
        Rigs.wait_for("a first scrape") { query(port, "rbloupe_jit_compiled_iseqs_total") }
        top = under_load(shop) do
          Rigs.wait_for("a rate") { query(port, JIT_IS_BUSY) }
          output_of(program("pprof", "pprof"), "-top", "-cum", "-seconds", "2",
                    serving.url("/debug/pprof/profile"))
        end

        assert_equal 3, query(port, 'sum(rbloupe_processes{jit="yjit"})')
        assert_operator query(port, "sum(increase(rbloupe_jit_compiled_iseqs_total[1m]))"), :>, 0
        assert_match(/ActionController::Metal#dispatch/, top)
        assert_empty promtool("check", "metrics", stdin_data: serving.body("/metrics"))
      end
    end
  end

  private

  def under_load(shop)
    done = false
    load = Thread.new { 600.times.take_while { !done && shop.load(requests: 20, clients: 2) } }
    yield
  ensure
    done = true
    load.join
  end

  # With the shipped configuration, but for its target and its pace.
  def start_prometheus(serving)
    config = YAML.load_file(CONFIG).merge("rule_files" => [RULES])
    config["scrape_configs"].first.merge!(
      "scrape_interval" => "1s",
      "static_configs" => [{ "targets" => ["127.0.0.1:#{serving.port}"] }]
    )
    port = TCPServer.open("127.0.0.1", 0) { _1.addr[1] }
    start(program("prometheus", "prometheus"), "--log.level=error",
          "--config.file=#{script(config.to_yaml, "prometheus.yml")}",
          "--storage.tsdb.path=#{dir}/data", "--web.listen-address=127.0.0.1:#{port}")
    port
  end

  # The first value, or nil.
  def query(port, expression)
    path = "/api/v1/query?#{URI.encode_www_form(query: expression)}"
    response = Net::HTTP.start("127.0.0.1", port, nil) { _1.get(path) }
    JSON.parse(response.body).dig("data", "result", 0, "value", 1)&.to_f if response.code == "200"
  rescue Errno::ECONNREFUSED
    nil
  end
end
