# frozen_string_literal: true

require "net/http"
require_relative "../support/apps"
require_relative "../support/tracing"

# The request or job of each sample, in real frameworks and servers.
class EndpointsTest < TracingTest
  SECRET = "hQz7kX9vW2jY5"
  RATE = %w[-r 997].freeze

  def test_rails_actions_are_named_by_their_real_class_and_jobs_by_theirs
    result = run_with_gems(workload("rails.rb"))

    assert_labels result, "BooksController#index", "FilmsController#index",
                  "PagesController#about", "PagesController#mail", "Admin::StatsController#show",
                  "AnyController#_handle_action_missing", "ReminderJob", "no endpoint",
                  "SearchController#search", "SearchController#index", "LiveController#show",
                  "Site#call"
    assert_equal %w[request job], kinds(result).values_at("PagesController#mail", "ReminderJob")
  end

  def test_sinatra_routes_under_puma
    result = serve(%w[puma -b tcp://127.0.0.1:0], "sinatra.ru") do |http|
      ["/", "/books/", "/books/#{SECRET}"].each { http.get(_1) }
      http.post("/books", "title=#{SECRET}", "content-type" => "text/plain")
    end

    assert_labels result, "GET /", "GET /books/", "GET /books/:id", "POST /books"
  end

  def test_a_plain_rack_app_under_unicorn_has_its_outermost_call
    result = serve(%w[unicorn -E none -l 127.0.0.1:0], "plain.ru") { _1.get("/#{SECRET}") }

    assert_labels result, "Echo#call"
  end

  def test_a_lambda_under_webrick_has_its_line
    server = %w[rackup -E none -s webrick -o 127.0.0.1 -p 0]

    assert_labels serve(server, "lambda.ru") { _1.get("/") }, "block at lambda.ru:5"
  end

  def test_grape_routes
    gems = Rigs.folder("grape")
    result = run_in_folder("env", "GEM_PATH=#{gems}/usr/share/rubygems-integration/all:",
                           "RUBYLIB=#{gems}/usr/lib/ruby/vendor_ruby", Rubies.path("static"),
                           "-W0", workload("grape.rb"))

    assert_labels result, "GET /books", "PUT /books/:id"
  end

  # Debian's server is this program under another name.
  def test_sidekiq_jobs
    start("bash", "-c", "exec -a redis-server redis-check-rdb --port 0 --unixsocket #{dir}/redis " \
                        "--save '' --logfile #{dir}/redis.log")
    Rigs.wait_for("Redis") { File.socket?("#{dir}/redis") }
    result = run_with_gems(workload("sidekiq_jobs.rb"), env: "REDIS_URL=unix://#{dir}/redis")

    assert_labels result, "ExportWorker", "ImportJob"
    assert_equal %w[job], kinds(result).values_at("ExportWorker", "ImportJob").uniq
  end

  def test_rake_tasks_have_the_name_that_was_asked_for_without_its_arguments
    result = run_with_gems("-S", "rake", "-f", workload("tasks.rake"),
                           "books:import[#{SECRET}]", "books:count", "export:#{SECRET}")

    assert_labels result, "rake books:import", "rake books:count", "rake (a file or a rule)"
  end

  [[Rubies::DEBIAN_3_4, "--yjit"], %w[3.3.6-stripped --yjit], %w[4.0.6 --yjit], %w[4.0.6 --zjit]]
    .each do |ruby, jit|
    define_method("test_middleware_has_the_action_of_its_own_request_on_#{ruby}_with_#{jit}") do
      result = record(RATE, "--wall", "--", Rubies.path(ruby), jit, workload("stand_ins.rb"), 1200)
      found = labels(result, "--source", "cpu")
      unknown = found.select { |(_, label), _| label == "Site#call" }
      waits = result.json["endpoints"].to_h { _1.values_at("name", "waiting_s") }

      assert_empty((found.keys - unknown.keys).reject { |expected, label| expected == label })
      assert_operator unknown.values.sum, :<, 0.1 * found.values.sum
      assert_operator waits.fetch("FilmsController#show"), :>, 400 * 0.0002
    end
  end

  # User space reads this stack, as it does those of waits that the kernel side leaves out.
  def test_a_wait_that_began_before_the_recording_has_its_endpoint
    process = start(any_ruby, script(<<~RUBY)).tap(&:hear)
      load #{workload("stand_ins.rb").dump} if ARGV << "0"
      class RatesController < AbstractController::Base
        def index = (puts; $stdout.flush; $stdin.read)
      end
      Site.new.call({ "route" => [RatesController, "index"] })
    RUBY
    report = record("--wall", "-d", 0.5, "-p", process.pid).json
    waits = report["endpoints"].to_h { _1.values_at("name", "waiting_s") }

    assert_in_delta report["duration_s"], waits.fetch("RatesController#index"), 0.1
  end

  def test_a_ruby_without_names_of_classes_says_why_it_has_none
    report = record(RATE, "--", Rubies.path("debian12"), workload("stand_ins.rb"), 50).json

    assert_nil report.fetch("endpoints")
    assert_match(/older than 3\.3/, report["endpoints_reason"])
  end

  slow_test
  def test_the_shops_shares_are_those_of_its_own_clocks_and_its_exits_have_their_endpoint
    Apps.rails(workers: 1, env: { "SHOP_CLOCKS" => "1" }) do |shop|
      shop.load(requests: 200, seconds: 120, planted: true)
      truth = nil
      result = recording(RATE, "--exits", "exact", "-p", shop.workers.first) do
        truth = shop.cpu_shares { shop.load(requests: 800, seconds: 120, clients: 5) }
        shop.load(requests: 10, only: :gift_card)
      end
      endpoints = result.json["endpoints"].to_h { [_1["name"], _1] }
      all = result.process["samples"]

      assert_operator truth.size, :>=, 9
      truth.each do |name, share|
        assert_in_delta share, 100.0 * endpoints.dig(name, "samples") / all, 3, name
      end
      assert_operator endpoints.dig("GiftCardsController#show", "exits"), :>=,
                      10 * Apps::Shop::PLANTED.per_request
    end
  end

  private

  def workload(name) = Rigs.workload("endpoints/#{name}")

  def run_in_folder(*command) = record(RATE, "--", "env", "-C", dir, "SECRET=#{SECRET}", command)

  def run_with_gems(*words, env: nil) = run_in_folder(*env, Apps.with_gems, "--yjit", "-W0", words)

  # Yields a connection to the server.
  def serve(command, rackup)
    log = File.join(dir, "log")
    server = start("sh", "-c", "exec \"$@\" >#{log} 2>&1", "sh", "setsid", Apps.with_gems, "--yjit",
                   "-S", command, workload(rackup))
    port = Rigs.wait_for("the server") do
      flunk File.read(log) unless server.waiter.alive?
      File.exist?(log) && File.read(log)[/(?:127\.0\.0\.1:|port=)([1-9]\d+)/, 1]
    end
    recording(RATE, "-p", server.pid) { yield Net::HTTP.new("127.0.0.1", port, nil) }
  ensure
    Process.kill("KILL", -server.pid) if server&.waiter&.alive?
  end

  # Samples by the endpoint that their stack expects, and the one that they have.
  def labels(result, *options)
    result.stacks("--group-by", "endpoint",
                  *options).each_with_object(Hash.new(0)) do |(frames, count), found|
      expected = frames.grep(/ - <(?!internal:)/).last&.slice(/ - <(.*)>/, 1)
      found[[expected, frames.first[1..-2]]] += count if expected
    end
  end

  def kinds(result) = result.json["endpoints"].to_h { _1.values_at("name", "kind") }

  def assert_labels(result, *names)
    assert_equal names.sort.map { [_1, _1] }, labels(result).keys.sort
    refute_includes rbloupe("convert", result.path, "-").first, SECRET
  end
end
