# frozen_string_literal: true

require "net/http"
require "tmpdir"
require_relative "rubies"

# Real applications to trace: RuboCop, and a Rails shop under Puma. Both run with YJIT, on Ruby
# 3.3.6 or else the static build. `flags` are further options for Ruby.
module Apps
  LINTED = %w[optparse.rb set.rb time.rb].freeze

  # The Rails shop while it runs. `pid` is Puma's master, and `log` a file.
  Shop = Struct.new(:pid, :workers, :port, :log) do
    # Sends requests until `requests` are answered or `seconds` have passed, and returns how many
    # were. Any answer but a success raises.
    def load(requests: 2000, seconds: 10, clients: 4)
      deadline = Rigs.now + seconds
      threads = Array.new(clients) do |client|
        Thread.new { (client...requests).step(clients).take_while { visit(_1, deadline) }.size }
      end
      threads.sum(&:value)
    end

    private

    # A connection for each request spreads the load over the workers.
    def visit(turn, deadline)
      return false if Rigs.now > deadline

      Net::HTTP.start("127.0.0.1", port, nil, read_timeout: 30) do |http|
        response = http.request(request(turn))
        response.is_a?(Net::HTTPSuccess) || raise("status #{response.code}: #{File.read(log)}")
      end
    end

    def request(turn)
      product = (turn % 200) + 1
      case turn % 5
      when 0, 1 then Net::HTTP::Get.new("/products?page=#{turn % 8}")
      when 2 then Net::HTTP::Get.new("/products/#{product}")
      when 3 then Net::HTTP::Get.new("/report")
      else Net::HTTP::Post.new("/orders").tap { _1.set_form_data(product_id: product, quantity: 2) }
      end
    end
  end

  class << self
    # The command that runs a Ruby with the gems. The process that it starts becomes that Ruby.
    def with_gems(ruby = default_ruby)
      Rigs.folder("gems")
      [Rigs.tool("with-gems.sh"), Rubies.path(ruby)]
    end

    # The command that lints some of Ruby's standard library, for a few seconds, and exits with 0.
    # It also runs on "3.4.8".
    def rubocop(ruby: default_ruby, flags: [], files: LINTED)
      [*with_gems(ruby), "--yjit", "-W0", *flags, Rigs.workload("lint.rb"), *files]
    end

    # Yields the Shop once its workers have booted, and stops it afterwards.
    def rails(ruby: default_ruby, flags: [], workers: 2)
      Dir.mktmpdir("rbloupe-shop") do |folder|
        log = File.join(folder, "puma.log")
        pid = Process.spawn({ "SHOP_FOLDER" => folder }, *puma(ruby, flags, workers),
                            chdir: folder, pgroup: true, in: File::NULL, %i[out err] => log)
        exited = Process.detach(pid)
        yield Rigs.wait_for("Puma to boot", seconds: 120) { booted(exited, log, workers) }
      ensure
        stop(exited) if exited
      end
    end

    private

    def default_ruby = Rubies.any("3.3.6", "static")

    def puma(ruby, flags, workers)
      [*with_gems(ruby), "--yjit", *flags, "-S", "puma", "-C", Rigs.workload("shop/puma.rb"),
       "-w", workers.to_s, "--preload", "-t", "2:2", "-e", "production", "-b", "tcp://127.0.0.1:0",
       Rigs.workload("shop/config.ru")]
    end

    def booted(exited, log, count)
      text = File.read(log)
      raise "Puma ended: #{text}" unless exited.alive?

      workers = text.scan(/Worker (\d+) \(PID: (\d+)\) booted/).sort.map { |_, pid| Integer(pid) }
      port = text[%r{Listening on http://127\.0\.0\.1:(\d+)}, 1]
      Shop.new(exited.pid, workers, Integer(port), log) if workers.size >= count
    end

    def stop(exited)
      Process.kill("TERM", exited.pid) if exited.alive?
      exited.join(10)
      Process.kill("KILL", -exited.pid)
      exited.join
    rescue Errno::ESRCH
      nil # the whole group has ended
    end
  end
end
