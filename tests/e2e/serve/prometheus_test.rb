# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/scraping"
require_relative "../support/serving"

# A real Prometheus, promtool and pprof against `serve` and the files in tools/deploy.
class PrometheusTest < ScrapingTest
  CONFIG = Rigs.tool("deploy/prometheus.yml")
  JIT_IS_BUSY = 'rate(rbloupe_cpu_seconds_total{tier="jit"}[1m]) > 0'

  def promtool(*words, **options) = output_of(program("prometheus", "promtool"), *words, **options)

  def test_promtool_accepts_the_files_and_each_alert_fires_when_it_should
    assert_match(/SUCCESS: 12 rules/, promtool("check", "config", CONFIG))
    promtool("test", "rules", File.join(__dir__, "prometheus_rules.yml"))
  end

  def test_the_rules_and_the_manual_use_the_metrics_that_there_are
    table = File.read(File.join(Rigs::CHECKOUT, "user/serve/metrics/table.h"))
    names = table.scan(/X\(\w+, "(\w+)"/).flatten
    manual = File.read(File.join(Rigs::CHECKOUT, "docs/reference/metrics.md"))

    assert_empty File.read(RULES).scan(/(?<!:)rbloupe_(\w+)/).flatten - names
    assert_equal names, manual.scan(/^- `rbloupe_(\w+)`/).flatten
  end

  slow_test
  def test_prometheus_answers_a_query_about_rails_under_load_and_pprof_reads_it
    Apps.rails do |shop|
      Serving.run("-p", shop.pid, "--rate", 99, "--rotate", "3s") do |serving|
        port = start_prometheus(CONFIG) do |job|
          job["static_configs"] = [{ "targets" => ["127.0.0.1:#{serving.port}"] }]
        end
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
end
