# frozen_string_literal: true

require "json"
require "net/http"
require "tmpdir"
require_relative "rigs"

# `rbloupe serve` on a free port of loopback. `pid` is its tracer's.
class Serving
  RBLOUPE = ENV.fetch("RBLOUPE", File.join(Rigs::CHECKOUT, "build/rbloupe"))
  SAMPLE = /\A(\w+)(?:\{(.*)\})? (\S+)$/

  attr_reader :pid, :port

  # Yields it once it answers, stops it afterwards, and gives its status.
  def self.run(*words, through: [])
    Dir.mktmpdir("rbloupe-serve") do |folder|
      serving = new([*through, RBLOUPE, "serve", "--listen", 0, *words], File.join(folder, "log"))
      begin
        yield serving.tap(&:wait_until_live)
      ensure
        status = serving.stop
      end
      status
    end
  end

  # The sum of the series that have these labels, or nil if there is none.
  def self.sum(metrics, name, **labels)
    values = metrics.lines.filter_map do |line|
      found, text, value = SAMPLE.match(line)&.captures
      Float(value) if found == "rbloupe_#{name}" &&
                      labels.all? { |label, wanted| text.include?(%(#{label}="#{wanted}")) }
    end
    values.sum unless values.empty?
  end

  def initialize(command, log)
    @log = log
    @pid = Process.spawn(*command.flatten.map(&:to_s), in: File::NULL, %i[out err] => log)
    @exited = Process.detach(@pid)
  end

  def log = File.read(@log)

  def alive? = @exited.alive?

  def wait_until_live
    @port = Rigs.wait_for("serve to listen") do
      raise "serve ended: #{log}" unless alive?

      log[%r{^Serving http://127\.0\.0\.1:(\d+)/}, 1]&.to_i
    end
    Rigs.wait_for("serve to be healthy") { get("/healthz").code == "200" }
  end

  def stop
    %w[TERM CONT].each { |signal| Process.kill(signal, pid) if alive? }
    @exited.value
  rescue Errno::ESRCH
    @exited.value
  end

  def server_pid
    File.read("/proc/#{pid}/task/#{pid}/children").split.map(&:to_i)
        .find { File.read("/proc/#{_1}/comm") != "probe-keeper\n" }
  end

  def url(path) = "http://127.0.0.1:#{port}#{path}"

  def get(path, headers = {}) = Net::HTTP.start("127.0.0.1", port, nil) { _1.get(path, headers) }

  def body(path)
    response = get(path)
    raise "#{path}: #{response.code} #{response.body}" unless response.code == "200"

    response.body.force_encoding(Encoding::UTF_8)
  end

  def report(query = "") = JSON.parse(body("/report.json?#{query}"))

  def metric(name, **labels) = Serving.sum(body("/metrics"), name, **labels)

  # Returns once what has happened so far has been drained.
  def settle = body("/debug/pprof/profile?seconds=2")
end
