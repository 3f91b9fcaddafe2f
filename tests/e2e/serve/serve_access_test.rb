# frozen_string_literal: true

require "etc"
require_relative "../support/capabilities"
require_relative "../support/serving"

# Whom `serve` answers.
class ServeAccessTest < TracingTest
  include Capabilities

  TOKEN = "0123456789abcdef"
  STRANGER = 64_003
  FRIEND = 64_004
  OPEN = %w[/ /metrics /healthz].freeze
  PRIVATE = %w[/report /report.html /report.json /report.svg /report.txt /report?format=exits
               /recording.rbl /debug/pprof/profile?seconds=1].freeze

  def serve(*words, **options, &block)
    worker = start(any_ruby, Rigs.workload("worker.rb"), "forever").tap(&:hear)
    Serving.run("-p", worker.pid, *words, **options, &block)
  end

  def token_file = ["--token-file", script("\uFEFF#{TOKEN}\r\n", "token")]

  # Gives the body, and then the status on a line of its own.
  def curl(prefix, url, *options)
    IO.popen([*prefix, "curl", "--disable", "--silent", "--noproxy", "*",
              "--write-out", "%{http_code}", *options, url], "rb", &:read) # rubocop:disable Style/FormatStringToken
  end

  def codes(serving, uid, routes, *options)
    routes.map { curl(as_user(uid), serving.url(_1), *options)[-3..] }.uniq
  end

  def test_another_user_gets_metrics_and_no_name_of_code
    serve do |serving|
      Rigs.wait_for("samples") { serving.body("/report.txt").include?("Worker.work") }

      assert_equal %w[200], codes(serving, 0, PRIVATE)
      assert_equal %w[403], codes(serving, STRANGER, PRIVATE + %w[/report?pid=x])
      assert_equal %w[403], codes(serving, STRANGER, PRIVATE, "--head")
      assert_equal %w[403], codes(serving, STRANGER, PRIVATE, "--user", "root:")
      assert_equal %w[200], codes(serving, STRANGER, OPEN)
      OPEN.each { refute_match(/worker/i, curl(as_user(STRANGER), serving.url(_1))) }
      assert_includes curl(as_user(STRANGER), serving.url("/report")), "--allow-user #{STRANGER}"
    end
  end

  def test_named_users_and_the_caller_of_sudo_are_answered
    sudo = %W[env SUDO_UID=#{TRACER_UID} SUDO_GID=#{TRACER_UID}]
    serve("--allow-user", "nobody", "--allow-user", "daemon,#{FRIEND}", through: sudo) do |serving|
      [*%w[nobody daemon].map { Etc.getpwnam(_1).uid }, FRIEND, TRACER_UID].each do |uid|
        assert_equal %w[200], codes(serving, uid, %w[/report.json]), uid
      end
      assert_equal %w[403], codes(serving, STRANGER, %w[/report.json])
    end
  end

  def test_a_token_admits_anyone_and_root_needs_none
    serve(token_file) do |serving|
      assert_equal %w[401], codes(serving, STRANGER, PRIVATE)
      assert_equal %w[401], codes(serving, STRANGER, PRIVATE, "--oauth2-bearer", TOKEN.chop)
      assert_equal %w[200], codes(serving, STRANGER, PRIVATE, "--oauth2-bearer", TOKEN)
      assert_equal %w[200], codes(serving, STRANGER, %w[/report], "--user", "me:#{TOKEN}")
      assert_equal %w[200], codes(serving, STRANGER, OPEN)
      assert_equal %w[200], codes(serving, 0, %w[/report])
    end
  end

  def test_private_metrics_are_guarded_as_reports_are
    serve(token_file, "--private-metrics") do |serving|
      assert_equal %w[401], codes(serving, STRANGER, %w[/metrics])
      assert_equal %w[200], codes(serving, STRANGER, %w[/metrics], "--oauth2-bearer", TOKEN)
      assert_equal %w[200], codes(serving, STRANGER, %w[/healthz])
    end
  end

  def test_roots_proxy_or_browser_does_not_pass_on_its_right
    serve do |serving|
      assert_equal "403", serving.get("/report", "X-Forwarded-For" => "192.0.2.1").code
      assert_equal "403", serving.get("/report", "Host" => "shop.example").code
    end
  end

  def test_root_of_a_user_namespace_is_the_user_who_made_it
    inside = [*as_user(STRANGER), "unshare", "--map-root-user"]
    flunk "users may make no namespace" unless system(*inside, "true", err: File::NULL)
    serve { assert_match(/uid #{STRANGER} may not.*403\z/m, curl(inside, _1.url("/report"))) }
  end

  # The other address is in a network namespace that has nothing but its loopback device.
  def test_beyond_loopback_even_root_needs_the_token
    set_up = 'ip link set lo up && ip address add 192.0.2.1 dev lo && exec "$@" 2>&1'
    server = start("unshare", "--net", "sh", "-c", set_up, "sh", RBLOUPE, "serve", token_file,
                   "-p", start_worker.pid)
    nil until server.hear.start_with?("Serving")
    inside = ["nsenter", "--net=/proc/#{server.pid}/ns/net"]
    ask = ->(*options) { curl(inside, "http://127.0.0.1:9436/report", *options)[-3..] }
    Rigs.wait_for("a report") { ask.call == "200" }

    assert_equal "401", ask.call("--interface", "192.0.2.1")
    assert_equal "200", ask.call("--interface", "192.0.2.1", "--oauth2-bearer", TOKEN)
  end
end
