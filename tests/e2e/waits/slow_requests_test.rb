# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/serving"
require_relative "../support/tracing"

# Requests and jobs that take longer than --slow, against the application's own clock.
class SlowRequestsTest < TracingTest
  Timed = Struct.new(:tid, :start, :took, :is_delayed)

  # For each line of input, a job of that name.
  JOBS = <<~RUBY
    module ActiveJob
      module Execution
        def perform_now = perform
      end
    end
    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    def burn(stop) = (1000.times.sum while now < stop)
    class Job; include ActiveJob::Execution; end
    class QuickJob < Job; def perform = sleep(0.02); end
    class BusyJob < Job; def perform = burn(now + 0.8); end
    class MixedJob < Job
      def perform
        burn(now + 0.2)
        sleep 0.3
        IO.select([], [], [], 3.5)
      end
    end
    $stdout.sync = true
    puts "ready"
    $stdin.each_line { |name| start = now; Object.const_get(name.chomp).new.perform_now; puts now - start }
  RUBY

  def test_one_request_in_a_hundred_is_listed_with_its_line_and_its_time
    Apps.rails(env: { "SHOP_TIMES" => (log = File.join(dir, "times")) }) do |shop|
      shop.load(requests: 300)
      File.truncate(log, 0)
      result = recording("--wall", "-p", shop.pid) { shop.load(requests: 2000, seconds: 60) }

      assert_listed times_in(log).select { _1.took >= 0.5 }, result.json["slow_requests"]
    end
  end

  def test_without_wall_it_says_what_is_known
    jobs = start_jobs
    took = nil
    result = recording("-p", jobs.pid) { took = run_jobs(jobs, *["QuickJob"] * 40, "BusyJob").last }
    request, *others = result.json["slow_requests"]

    assert_equal ["BusyJob", "job", "Object#burn", true],
                 request.values_at("endpoint", "kind", "top_frame", "at_least")
    assert_includes 0.5..took, request["duration_s"]
    assert_empty others
    assert_match(/BusyJob +running.*`--wall` would show the\s+rest/m,
                 result.report("--format", "summary"))
  end

  def test_serve_tells_afterwards_what_a_job_did_across_its_parts
    jobs = start_jobs
    Serving.run("-p", jobs.pid, "--wall", "--rotate", "2s", "--rate", 99) do |serving|
      took = run_jobs(jobs, "QuickJob", "MixedJob").last
      serving.settle
      request, *others = serving.report["slow_requests"]
      long = request["steps"].select { _1["duration_s"] > 0.1 }

      assert_empty others
      assert_in_delta took, request["duration_s"], 0.05
      assert_equal([["sleep", 14], ["io", 15]], long.last(2).map { _1.values_at("state", "line") })
      assert_waits_are_served serving
    end
  end

  private

  def start_jobs = start(any_ruby, "--disable-gems", script(JOBS)).tap(&:hear)

  def run_jobs(jobs, *names) = names.map { |name| Float(jobs.tap { _1.say(name) }.hear) }

  def times_in(log)
    File.readlines(log).map(&:split).map do |tid, start, took, delayed|
      Timed.new(Integer(tid), Float(start), Float(took), delayed == "true")
    end
  end

  def assert_listed(slow, listed)
    right = slow.select(&:is_delayed).map { |timed| listed.any? { matches?(_1, timed) } }
    known = slow.map(&:tid).tally

    assert_operator right.size, :>=, 10
    assert_operator right.count(true), :>=, 0.95 * right.size,
                    [slow, listed.map { _1.except("steps") }]
    assert_empty(listed.map { _1["tid"] }.tally.reject { |tid, count| count <= known[tid].to_i })
  end

  def matches?(request, timed)
    request["tid"] == timed.tid && (request["duration_s"] - timed.took).abs <= 0.05 &&
      request.values_at("top_frame", "line") == ["Delays.nap", Apps::DELAYS["nap"].last]
  end

  def assert_waits_are_served(serving)
    types = %w[profile wall].map { Zlib.gunzip(serving.body("/debug/pprof/#{_1}?seconds=1")) }

    assert_equal [false, true], types.map { _1.include?("off-cpu") }
    assert_equal [1, 0], [serving.metric("slow_requests_total"), serving.metric("lost_total")]
    assert_in_delta 3.8, serving.metric("endpoint_wait_seconds_total", endpoint: "MixedJob"), 0.3
    assert_in_delta 0.32, serving.metric("wait_seconds_total", kind: "sleep"), 0.05
  end
end
