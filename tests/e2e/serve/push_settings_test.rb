# frozen_string_literal: true

require_relative "../support/cli_case"
require_relative "../support/push/recordings"

# Where profiles go and who sends them: options, variables, credentials and TLS.
class PushSettingsTest < Minitest::Test
  include CliCase

  SECRET = "hunter2-9f8e7d"
  OTLP = "OTEL_EXPORTER_OTLP"
  UNANSWERED = ->(run) { run.metric("push_requests_total", status: "none").positive? }

  def test_each_receiver_gets_only_its_own_credentials_and_both_the_tenant
    write("login", "\uFEFF1234:#{SECRET}\r\n")
    env = { "#{OTLP}_HEADERS" => "Authorization=Bearer%20other, x-team = a=b" }
    otlp, pyroscope = headers("--pyroscope-credentials", path("login"), "--tenant=shop", env: env)

    assert_equal ["Bearer other", "a=b", "shop", "gzip"],
                 otlp.values_at("authorization", "x-team", "x-scope-orgid", "content-encoding")
    assert_equal ["Basic #{["1234:#{SECRET}"].pack("m0")}", nil, "shop"],
                 pyroscope.values_at("authorization", "x-team", "x-scope-orgid")
  end

  def test_options_come_before_the_variables_for_profiles_and_those_before_the_rest
    write("token", "#{SECRET}\n")
    env = { "#{OTLP}_HEADERS" => "a=1", "#{OTLP}_PROFILES_HEADERS" => "authorization=x,b=2",
            "#{OTLP}_COMPRESSION" => "none", "#{OTLP}_PROFILES_COMPRESSION" => "" }
    otlp, pyroscope = headers("--otlp-credentials", path("token"), env: env)

    assert_equal ["Bearer #{SECRET}", nil, "2", nil],
                 otlp.values_at("authorization", "a", "b", "content-encoding")
    refute_includes pyroscope, "authorization"
  end

  def test_the_url_in_the_environment_is_used_as_the_specification_says
    Push::Receiver.run do |receiver|
      base = { "#{OTLP}_ENDPOINT" => "#{receiver.url}/base/" }
      [base, base.merge("#{OTLP}_PROFILES_ENDPOINT" => "#{receiver.url}/as-is")].each do |env|
        push("--otlp", "env", "--label", "run=#{env.size}", env: env)
      end
      push("--otlp", "#{receiver.url}/v1development/profiles", env: base)

      assert_equal %w[/base/v1development/profiles /as-is /v1development/profiles],
                   receiver.requests.map(&:path)
    end
  end

  def test_a_request_is_given_up_after_the_timeout_in_the_environment
    Push::Receiver.run(handler: ->(_) { sleep }) do |receiver|
      run = push("--otlp", receiver.url, env: { "#{OTLP}_TIMEOUT" => "50" }, &UNANSWERED)

      assert_match(/gave no answer: .*(timed out|timeout).* after \d{2,4} m/i, run.log)
    end
  end

  def test_credentials_that_a_receiver_quotes_are_not_logged
    write("login", "me:#{SECRET}")
    [->(request) { request.headers["authorization"][6..] }, ->(_) { SECRET[2, 8] }].each do |quote|
      Push::Receiver.run(handler: ->(request) { [401, {}, "bad: #{quote[request]}"] }) do |receiver|
        run = push("--otlp", receiver.url, "--otlp-credentials", path("login"))

        assert_match(/answered 401: \(withheld[^\n]*\)$/, run.log)
        refute_includes run.log, "bad"
      end
    end
  end

  # libcurl refuses these before it looks up any name.
  def test_a_mistyped_proxys_password_is_not_logged
    ["http://me:a##{SECRET}@127.0.0.1:1", "htp://me:#{SECRET}@127.0.0.1:1"].each do |proxy|
      env = { "http_proxy" => proxy, "no_proxy" => nil, "NO_PROXY" => nil }
      run = push("--otlp", "http://receiver.invalid", env: env, &UNANSWERED)

      assert_includes run.log, "the proxy in the environment has a wrong syntax or scheme"
      refute_includes run.log, SECRET
    end
  end

  def test_tls_checks_the_receiver_and_shows_a_client_certificate
    Push::Receiver.run(tls: tls_context) do |receiver|
      login = ["--push-cert", path("client.pem"), "--push-key", path("client.key")]
      [login, ["--push-ca", path("client.pem"), *login]].each do |words|
        assert_match(/no answer: SSL cert/, push("--otlp", receiver.url, words, &UNANSWERED).log)
      end
      by_name = push("--otlp", receiver.url.sub("127.0.0.1", "localhost"), login,
                     "--push-ca", path("server.pem"), &UNANSWERED)
      push("--otlp", receiver.url, "--push-ca", path("server.pem"), &UNANSWERED)

      assert_match(/subject name/, by_name.log)
      assert_empty receiver.requests
      push("--pyroscope", receiver.url, "--push-ca", path("server.pem"), login)
      push("--otlp", receiver.url, env: { "#{OTLP}_CERTIFICATE" => path("server.pem"),
                                          "#{OTLP}_CLIENT_CERTIFICATE" => path("client.pem"),
                                          "#{OTLP}_CLIENT_KEY" => path("client.key") })

      assert_equal([97, 97], Push::PROTOCOLS.keys.map { receiver.cpu_samples(_1) })
    end
  end

  def test_bad_settings_are_refused_by_their_cause_and_no_secret_is_quoted
    write("two", "#{SECRET}\n#{SECRET}\n")
    Push::Receiver.run(down: true) do |receiver|
      refusals(receiver.url).each do |(line, env), message|
        _, error, status = Open3.capture3(env.to_h, PROGRAM, "serve", *line.split, chdir: @folder)

        assert_equal message.start_with?("cannot read") ? 1 : 2, status.exitstatus, error
        assert_includes error, message
        refute_includes error, SECRET
      end
    end
  end

  private

  def refusals(url)
    { "--otlp #{url.delete_prefix("http://")}" => "--otlp: the URL is not of the form http[s]://",
      "--pyroscope #{url.sub("//", "//me:#{SECRET}@")}" => "the URL has a login",
      "--otlp env" => "#{OTLP}_ENDPOINT is not set",
      "--label a=b" => "--label needs --otlp or --pyroscope",
      "--otlp #{url} --label __name__=b" => '"__name__" cannot name a label',
      "--otlp #{url} --label service_name=" => "service_name cannot be left out",
      "--otlp #{url} --pyroscope-credentials two" => "--pyroscope-credentials needs --pyroscope",
      "--otlp #{url} --otlp-credentials two" => "two: it has several lines",
      "--otlp #{url} --otlp-credentials #{SECRET}" => "cannot read the file of credentials",
      "--otlp #{url} --push-ca two" => "need an https URL",
      "--otlp #{url.sub("p:", "ps:")} --push-ca two" => "two holds no CA certificate in PEM format",
      ["--otlp env", { "#{OTLP}_ENDPOINT" => url, "#{OTLP}_PROTOCOL" => "grpc" }] => "is grpc",
      ["--otlp #{url}", { "#{OTLP}_HEADERS" => "a=1,#{SECRET}" }] => "item 2 is not KEY=VALUE",
      ["--otlp #{url}", { "#{OTLP}_HEADERS" => "a=#{SECRET}%0D%0Ab: 1" }] => "has a line break",
      ["--otlp #{url}", { "#{OTLP}_TIMEOUT" => "10s" }] => "a number of milliseconds",
      ["--otlp #{url}", { "OTEL_RESOURCE_ATTRIBUTES" => "a=5%" }] => "item 1 has a bad escape" }
  end

  def push(*words, **options, &block)
    Push::Recordings.push(path("a.jsonl"), words, **options, &block)
  end

  def headers(*words, env:)
    Push::Receiver.run do |receiver|
      push(receiver.options, words, env: env)
      Push::PROTOCOLS.keys.map { receiver.of(_1).first.headers }
    end
  end

  # Saves it as an editor on Windows would.
  def certificate(name)
    key = OpenSSL::PKey::EC.generate("prime256v1")
    made = OpenSSL::X509::Certificate.new
    made.version = 2
    made.subject = made.issuer = OpenSSL::X509::Name.parse("/CN=#{name}")
    made.not_before, made.not_after = [-3600, 3600].map { Time.now + _1 }
    made.public_key = key
    extensions = OpenSSL::X509::ExtensionFactory.new
    made.add_extension(extensions.create_ext("subjectAltName", "IP:127.0.0.1"))
    { pem: made.sign(key, "SHA256"), key: key }
      .each { |ending, item| write("#{name}.#{ending}", "\uFEFF#{item.to_pem.gsub("\n", "\r\n")}") }
    [made, key]
  end

  def tls_context
    OpenSSL::SSL::SSLContext.new.tap do |context|
      context.cert, context.key = certificate("server")
      context.cert_store = OpenSSL::X509::Store.new.add_cert(certificate("client").first)
      context.verify_mode = OpenSSL::SSL::VERIFY_PEER | OpenSSL::SSL::VERIFY_FAIL_IF_NO_PEER_CERT
      context.session_id_context = "push"
    end
  end
end
