# frozen_string_literal: true

require "rbconfig"
require "tmpdir"
require_relative "postgres"
require_relative "rubies"
require_relative "shop"

# Real applications to trace: RuboCop, and a Rails shop under Puma. Both run with YJIT, on Ruby
# 3.3.6 or else the static build. `flags` are further options for Ruby.
module Apps
  LINTED = %w[optparse.rb set.rb time.rb].freeze

  # The kind and line of the finding that each of the shop's planted problems should give, by name.
  PROBLEMS, DELAYS = %w[problems delays].map do |name|
    File.foreach(Rigs.workload("shop/lib/#{name}.rb")).with_index.filter_map do |text, at|
      text.match(/ # (\w+): (\w+)$/)&.then { [_1[1], [_1[2], at + 1]] }
    end.to_h.freeze
  end

  class << self
    # The command that runs a Ruby with the gems. The process that it starts becomes that Ruby.
    def with_gems(ruby = default_ruby)
      Rigs.folder("gems")
      [Rigs.tool("with-gems.sh"), Rubies.path(ruby)]
    end

    # The command that lints some of Ruby's standard library, for a few seconds, and exits with 0.
    # It also runs on Ruby 3.4.
    def rubocop(ruby: default_ruby, flags: [], files: LINTED)
      [*with_gems(ruby), "--yjit", "-W0", *flags, Rigs.workload("lint.rb"), *files]
    end

    # Yields the Shop once its workers have booted, and stops it afterwards. The shop's
    # initializers say what `env` may have.
    def rails(ruby: default_ruby, flags: [], workers: 2, env: {}, &block)
      command = ["env", *env.compact.map { _1.join("=") },
                 *with_gems(ruby), "--yjit", *flags, "-S", "puma",
                 "-C", Rigs.workload("shop/config/puma.rb"), Rigs.workload("shop/config.ru")]
      Dir.mktmpdir("rbloupe-shop") do |folder|
        carrier { |url| puma(command, workers, folder, url, &block) }
      end
    end

    # The same, with PostgreSQL in place of SQLite.
    def rails_on_postgres(preempts: true, **options, &block)
      Postgres.running(preempts: preempts) do |url|
        rails(env: { "DATABASE_URL" => url, "MORE_GEMS" => Rigs.folder("postgres") }, **options,
              &block)
      end
    end

    private

    def default_ruby = Rubies.any("3.3.6", "static")

    # Yields the URL of the shop's upstream server. That has no JIT and is no child of Puma, so
    # it stays out of a recording of the shop.
    def carrier
      command = [RbConfig.ruby, "--disable=gems,rubyopt", Rigs.workload("carrier.rb"),
                 Shop::CARRIER_SECONDS.to_s]
      IO.popen({ "RUBY_YJIT_ENABLE" => nil }, command, "r+", pgroup: true) do |server|
        yield "http://127.0.0.1:#{Integer(server.readline)}"
      ensure
        # A fork of this process would keep the server's input open.
        Process.kill("TERM", server.pid)
      end
    end

    def puma(command, workers, folder, carrier_url)
      log = File.join(folder, "puma.log")
      # Rails would prefer the caller's DATABASE_URL to the shop's own database.
      env = { "SHOP_FOLDER" => folder, "SHOP_CARRIER_URL" => carrier_url, "DATABASE_URL" => nil,
              "RAILS_ENV" => "production", "WEB_CONCURRENCY" => workers.to_s }
      pid = Process.spawn(env, *command, chdir: folder, pgroup: true, in: File::NULL,
                                         %i[out err] => log)
      exited = Process.detach(pid)
      yield Rigs.wait_for("Puma to boot", seconds: 120) { booted(exited, log, workers) }
    ensure
      stop(exited) if exited
    end

    def booted(exited, log, count)
      text = File.binread(log)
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
