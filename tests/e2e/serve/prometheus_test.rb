# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/push/receiver"
require_relative "../support/scraping"
require_relative "../support/serving"

# A real Prometheus, promtool and pprof against `serve` and the files in tools/deploy.
class PrometheusTest < ScrapingTest
  CONFIG = Rigs.tool("deploy/prometheus.yml")
  DASHBOARD = Rigs.tool("deploy/grafana-dashboard.json")
  JIT_IS_BUSY = 'rate(rbloupe_cpu_seconds_total{tier="jit"}[1m]) > 0'

  def promtool(*words, **options) = output_of(program("prometheus", "promtool"), *words, **options)

  def test_promtool_accepts_the_files_and_each_alert_fires_when_it_should
    assert_match(/SUCCESS: 13 rules/, promtool("check", "config", CONFIG))
    promtool("test", "rules", File.join(__dir__, "prometheus_rules.yml"))
  end

  def test_the_rules_the_dashboard_and_the_manual_use_the_metrics_that_there_are
    table = File.read(File.join(Rigs::CHECKOUT, "user/serve/metrics/table.h"))
    names = table.scan(/X\(\w+, "(\w+)"/).flatten
    manual = File.read(File.join(Rigs::CHECKOUT, "docs/reference/metrics.md"))
    queries = File.read(RULES) + File.read(DASHBOARD)

    assert_empty queries.scan(/(?<!:)rbloupe_(\w+)/).flatten - names
    assert_equal names, manual.scan(/^- `rbloupe_(\w+)`/).flatten
  end

  slow_test
  def test_prometheus_answers_a_query_about_rails_under_load_and_pprof_reads_it
    Apps.rails do |shop|
      Serving.run("-p", shop.pid, "--rate", 99, "--rotate", "3s") do |serving|
        port = scrape(serving)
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

  slow_test
  def test_each_panel_of_the_dashboard_has_data_and_follows_the_menus
    with_every_metric do |port|
      shown = Rigs.wait_for("every panel to have data") do
        answers(port).then { _1 if _1.values.none?(&:empty?) }
      end

      assert_in_delta 1, shown["Where CPU time goes"].values.sum, 1e-9
      assert_equal 3, shown["Processes by JIT"][{ "jit" => "yjit" }]
      assert_equal [{ "container" => "(host)" }], shown["Cores by container"].keys
      assert_empty answers(port, instance: "other").values.reject(&:empty?)
      assert_equal ["Cores that rbloupe uses", "Lost a minute", "Pushed samples a minute"],
                   answers(port, container: "other").reject { |_, data| data.empty? }.keys
      menus.each { |name, selector| refute_empty series(port, filled(selector)), name }
    end
  end

  private

  def scrape(serving)
    start_prometheus(CONFIG) do |job|
      job["static_configs"] = [{ "targets" => ["127.0.0.1:#{serving.port}"] }]
    end
  end

  def with_every_metric
    Apps.rails do |shop|
      Push::Receiver.run do |receiver|
        Serving.run("-p", shop.pid, "--wall", "--slow", "10ms", "--rotate", "2s",
                    "--pyroscope", receiver.url) do |serving|
          port = scrape(serving)
          under_load(shop) { yield port }
        end
      end
    end
  end

  def dashboard = JSON.parse(File.read(DASHBOARD))

  def menus
    dashboard.dig("templating", "list").select { _1["type"] == "query" }
             .to_h { [_1["name"], _1["query"][/\Alabel_values\((.*), #{_1["name"]}\)\z/, 1]] }
  end

  # As Grafana would send it, with "All" in the menus that are not named.
  def filled(expression, **chosen)
    values = menus.keys.to_h { ["$#{_1}", chosen.fetch(_1.to_sym, ".*")] }
    expression.gsub(/\$\w+/) { values.merge("$__rate_interval" => "1m").fetch(_1) }
  end

  def answers(port, **chosen)
    dashboard["panels"].select { _1["targets"] }.to_h do |panel|
      [panel["title"], series(port, filled(panel.dig("targets", 0, "expr"), **chosen))]
    end
  end

  def under_load(shop)
    done = false
    load = Thread.new { 600.times.take_while { !done && shop.load(requests: 20, clients: 2) } }
    yield
  ensure
    done = true
    load.join
  end
end
