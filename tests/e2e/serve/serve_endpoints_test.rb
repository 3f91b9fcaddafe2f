# frozen_string_literal: true

require "time"
require_relative "../support/serving"
require_relative "../support/tracing"

# What `serve` says by endpoint, and to whom.
class ServeEndpointsTest < TracingTest
  TOKEN = "0123456789abcdef"
  JOBS = /InvoiceJob|MailJob/
  PROXIED = { "X-Forwarded-For" => "192.0.2.1" }.freeze

  def test_routes_and_metrics_go_by_endpoint
    jobs = start(any_ruby, Rigs.workload("two_jobs.rb")).tap(&:hear)
    began = Time.now.to_i
    Serving.run("-p", jobs.pid, "--rate", 500, "--rotate", "2s", "--host-name", 'web "1"',
                "--token-file", script(TOKEN, "token")) do |serving|
      Rigs.wait_for("both jobs") do
        %w[InvoiceJob MailJob].all? { serving.metric("endpoint_cpu_seconds_total", endpoint: _1) }
      end
      Rigs.wait_for("both in a report") { serving.report["endpoints"].size == 2 }
      assert_metrics_add_up_and_are_guarded(serving)
      assert_filters_pick(serving)
      assert_filters_that_pick_nothing_say_so(serving)
      assert_downloads_are_named(serving, began)
      assert_each_button_of_the_form_is_answered(serving)
    end
  end

  private

  def total(text, name) = text.scan(/^rbloupe_#{name}\{.* (\S+)$/).flatten.sum { Float(_1) }

  def counters_in(text) = text.scan(/^# TYPE (\w+) counter/).flatten

  def assert_metrics_add_up_and_are_guarded(serving)
    all = serving.get("/metrics", PROXIED.merge("Authorization" => "Bearer #{TOKEN}")).body

    assert_in_delta total(all, "cpu_seconds_total"), total(all, "endpoint_cpu_seconds_total"), 0.2
    [PROXIED, PROXIED.merge("Authorization" => "Bearer wrong")].each do |headers|
      open = serving.get("/metrics", headers).body

      assert_empty counters_in(all).grep_v(/endpoint/) - counters_in(open)
      refute_match(/endpoint|Job/, open)
    end
  end

  def assert_filters_pick(serving)
    jobs = ->(query) { serving.body("/report.collapsed?#{query}").scan(JOBS).uniq.sort }
    recording = script(serving.body("/recording.rbl?endpoint=Mail*"), "mail.rbl")

    assert_equal %w[InvoiceJob MailJob], jobs.call("seconds=&container=&endpoint=")
    assert_equal %w[MailJob], jobs.call("endpoint=Mail*")
    assert_equal %w[InvoiceJob], jobs.call("focus=*%23add_up")
    assert_equal %w[MailJob], jobs.call("hide=InvoiceJob%23*")
    assert_includes serving.body("/report.collapsed"), "Integer#times"
    refute_includes serving.body("/report.collapsed?app-only"), "Integer#times"
    assert_match(/^\[MailJob\];/, serving.body("/report.collapsed?group-by=endpoint"))
    assert_equal(%w[MailJob], Recording.new(recording).json["endpoints"].map { _1["name"] })
  end

  def assert_filters_that_pick_nothing_say_so(serving)
    missing = %w[/report.json?endpoint=Nope /recording.rbl?endpoint=Nope /report.svg?focus=Nope
                 /report.txt?endpoint=MailJob&focus=*%23add_up].map { serving.get(_1) }

    assert_equal %w[404], missing.map(&:code).uniq
    assert_match(/It has: .*MailJob/, missing.first.body)
  end

  def assert_each_button_of_the_form_is_answered(serving)
    page = serving.body("/")
    fields = page.scan(/<input name="(\w+)"/).flatten
    query = URI.encode_www_form(fields.to_h { [_1, _1 == "endpoint" ? "MailJob" : ""] })

    assert_equal %w[seconds container endpoint], fields
    assert_equal(%w[200] * 5,
                 page.scan(/action="([^"]+)"/).map { serving.get("/#{_1.first}?#{query}").code })
  end

  def assert_downloads_are_named(serving, began)
    { "/recording.rbl" => %w[attachment rbl], "/report" => %w[inline html],
      "/report?format=pprof" => %w[attachment pb.gz] }.each do |route, (how, extension)|
      header = serving.get(route)["Content-Disposition"]
      stamp = header[/\d{8}T\d{6}Z/]

      assert_equal %(#{how}; filename="rbloupe-#{stamp}-web__1_.#{extension}"), header
      assert_includes began..Time.now.to_i, Time.parse(stamp).to_i
    end
  end
end
