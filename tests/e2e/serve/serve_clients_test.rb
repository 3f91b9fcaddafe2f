# frozen_string_literal: true

require "socket"
require_relative "../support/serving"
require_relative "../support/tracing"

# `serve` as its clients meet it, the slow and rude ones too.
class ServeClientsTest < TracingTest
  LONG_PROFILE = "GET /debug/pprof/profile?seconds=600 HTTP/1.1\r\n\r\n"
  ROUTES = %w[/ /metrics /report.html /report.json /recording.rbl
              /debug/pprof/profile?seconds=1].freeze

  def teardown
    @sockets&.each(&:close)
    super
  end

  def serve(*words, &block) = Serving.run("-p", busy_worker.pid, "--rate", 200, *words, &block)

  def busy_worker = start(any_ruby, Rigs.workload("worker.rb"), "forever").tap(&:hear)

  def connect(serving, text = "")
    TCPSocket.new("127.0.0.1", serving.port).tap do |socket|
      (@sockets ||= []) << socket
      socket.write_nonblock(text, exception: false)
    end
  end

  def codes(serving) = ROUTES.map { serving.get(_1).code }.uniq

  def test_the_server_has_no_privileges_and_no_way_to_the_kernel_side
    serve do |serving|
      status = File.read("/proc/#{serving.server_pid}/status")
      files = Dir["/proc/#{serving.server_pid}/fd/*"].filter_map do |path|
        File.readlink(path)
      rescue Errno::ENOENT
        nil # It has just been closed.
      end

      assert_match(/^Uid:(\t65534){4}$.*^CapPrm:\t0+$.*^NoNewPrivs:\t1$/m, status)
      assert_empty files.grep(%r{bpf|perf|/mem\z})
      assert_equal "403", serving.get("/metrics", "Host" => "shop.example").code
      assert_match(/from 1 to 600/, serving.get("/debug/pprof/profile?seconds=601").body)
    end
  end

  def test_slow_and_rude_clients_keep_nobody_out_and_lose_no_sample
    serve do |serving|
      16.times { connect(serving, LONG_PROFILE).close_write }
      400.times { connect(serving, "GET /metrics HTTP/1.1\r\nX-Slow: ") }
      connect(serving, "GET /report.html HTTP/1.1\r\n\r\n" * 5000)
      connect(serving, Random.new(1).bytes(50_000))
      long = connect(serving, "GET /#{"a" * 40_000}")
      post = connect(serving, "POST /metrics HTTP/1.1\r\nContent-Length: 0\r\n\r\n")

      assert_match(/ 405 /, post.gets)
      assert_match(/ 4\d\d /, long.gets)
      assert_equal %w[200], codes(serving)
      assert_operator Dir["/proc/#{serving.server_pid}/fd/*"].size, :<, 280
      assert_equal 0, serving.metric("lost_total")
    end
  end

  def test_a_stopped_server_does_not_stop_the_tracer_and_catches_up
    serve("--dir", "#{dir}/kept", "--rotate", "2s") do |serving|
      Process.kill("STOP", server = serving.server_pid)
      begin
        Rigs.wait_for("the second part") { Dir["#{dir}/kept/*"][1] }
      ensure
        Process.kill("CONT", server)
      end
      saved = Recording.new(Dir["#{dir}/kept/*"].first).process["samples"]

      assert_operator saved, :>, 0
      Rigs.wait_for("the backlog") { serving.metric("samples_total") >= saved }
      assert serving.report["complete"]
    end
  end

  slow_test
  def test_a_stopped_tracer_is_unhealthy_and_gives_no_stale_metrics
    serve do |serving|
      Process.kill("STOP", serving.pid)
      Rigs.wait_for("the silence to show") { serving.get("/healthz").code == "503" }

      assert_match(/silent for/, serving.get("/metrics").body)
      Process.kill("CONT", serving.pid)
      Rigs.wait_for("health") { serving.get("/healthz").code == "200" }
    end
  end

  def test_neither_process_outlives_the_other
    status = serve do |serving|
      Process.kill("KILL", serving.server_pid)
      Rigs.wait_for("the tracer to end") { !serving.alive? }

      assert_includes serving.log, "the HTTP server was ended by a signal"
    end

    assert_equal 1, status.exitstatus
    serve do |serving|
      socket = connect(serving)
      Process.kill("KILL", serving.pid)

      assert socket.wait_readable(5), "the server is still there"
    end
  end

  def test_bad_settings_are_refused_with_their_cause
    taken = TCPServer.new("127.0.0.1", 0).tap { @sockets = [_1] }
    { %w[--listen web:80] => [2, "numeric address"], %w[--rotate 1s] => [2, "from 2s to 1h"],
      %w[--dir-size 1G] => [2, "needs --dir"], %w[--limit stack=5] => [2, "Did you mean stacks?"],
      %w[--allow-user no-such-user] => [2, "no user called"],
      ["--listen", taken.addr[1]] => [1, "already in use"],
      ["--token-file", script(" \n", "blank")] => [1, "is empty"],
      ["--listen", 0, "--dir", "#{dir}/blank"] => [1, "cannot write in the folder"] }
      .each do |words, (status, message)|
      _, errors, result = rbloupe("serve", words)

      assert_equal status, result.exitstatus, errors
      assert_includes errors, message
    end
  end
end
