# frozen_string_literal: true

require_relative "../support/cli_case"

# What reports make of waits and slow requests, on made-up recordings. It needs no privileges.
class WaitReportsTest < Minitest::Test
  include CliCase

  SECOND = 10**9
  CPU_QUEUE = 2
  IO_WAIT = 3
  START = { event: "start", rate_hz: 100, wall: true, wait_kinds: true, slow_ns: SECOND / 2,
            unix_ns: 1_700_000_000 * SECOND }.freeze

  def test_a_range_has_the_requests_that_were_going_on_in_it
    write_seconds([], [], [*stack(2, "Rates#fetch"), *request(2, until_s: 2.8, took_s: 2)],
                  request(1, until_s: 3.9, took_s: 0.7))
    lines = ["--to 1", "--from 1 --to 2", "--from 3", ""].map do |range|
      json(range)["slow_requests"].map { _1["top_frame"] }
    end

    assert_equal [%w[Rates#fetch], %w[Rates#fetch], %w[Cart#total], %w[Rates#fetch Cart#total]],
                 lines
  end

  def test_a_focus_keeps_the_requests_that_were_in_it
    write_seconds([*stack(2, "Rates#fetch"), *[1, 2].flat_map { request(_1) },
                   waits(1, IO_WAIT, 1).merge(stack: 2)])

    assert_equal(%w[Rates#fetch], json("--focus Rates*")["slow_requests"].map { _1["top_frame"] })
  end

  def test_requests_in_fibers_are_unknown_and_not_none
    write_seconds([thread(3, 1, fiber: true), { event: "samples", thread: 3, stack: 1, count: 9 }])

    assert_nil json["slow_requests"]
    assert_includes json.to_json, "its requests run in fibers"
  end

  def test_a_merge_with_an_older_recording_keeps_the_threshold_and_says_what_is_missing
    write_events("old.jsonl", [START.except(:wait_kinds, :slow_ns).merge(host: "b"),
                               *EVENTS.drop(1)])
    write_seconds(request(1))
    report = JSON.parse(rbloupe("report b.jsonl old.jsonl -f json").first)

    assert_equal [0.5, 1], [report["slow_s"], report["slow_requests"].size]
    assert_match(/old.jsonl, so its slow requests are missing/, report["notices"].to_json)
  end

  def test_a_cpu_limit_is_blamed_only_for_what_it_can_have_caused
    findings = [1, 10].map do |periods|
      limit = { event: "cpu_limit", process: 1, periods: 10, throttled_periods: periods }
      write_seconds([limit, waits(1, CPU_QUEUE, 0.25), waits(2, CPU_QUEUE, 0.75)])
      json["findings"].to_h { [_1["kind"], _1["cost_percent"].round] }
    end

    assert_equal [{ "cpu_queue" => 100 }, { "cpu_queue" => 75, "cpu_throttled" => 25 }], findings
  end

  def test_one_lucky_observation_of_estimated_waits_is_no_finding
    sample = { event: "samples", thread: 1, stack: 1, count: 100 }
    walked = { event: "moment", thread: 1, stack: 1, state: CPU_QUEUE, wait_ns: 1, waits: 50 }
    kinds = [[2, *[0] * 19], [2] * 20].map do |amounts|
      write_seconds(*amounts.map { [sample.merge(count: 10), waits(1, CPU_QUEUE, _1), walked] })
      json["findings"].map { _1["kind"] }.grep(/cpu_queue/)
    end

    assert_equal [[], %w[cpu_queue]], kinds
  end

  private

  def json(options = "") = JSON.parse(output_of("report b.jsonl -f json #{options}"))

  def thread(id, process, **more)
    { event: "thread", id: id, process: process, tid: id, endpoint: "Carts#show", **more }
  end

  def stack(id, name)
    [{ event: "string", id: id, bytes: name },
     { event: "frame", id: id, label: id, path: 9, line: id },
     { event: "stack", id: id, frame: id }]
  end

  def waits(thread, kind, seconds)
    { event: "waits", thread: thread, stack: 1, wait: kind, ns: (seconds * SECOND).round }
  end

  def request(stack, until_s: 1, took_s: 0.6)
    ns = (took_s * SECOND).round
    [{ event: "request", thread: 1, until_ns: (until_s * SECOND).round, ns: ns, is_slow: true },
     { event: "request_step", thread: 1, stack: stack, ns: ns, is_wait: true, state: IO_WAIT }]
  end

  # Two processes, with the events of each second.
  def write_seconds(*seconds)
    processes = [1, 2].flat_map do |id|
      [{ event: "process", id: id, pid: id, ruby: "3.4.8", has_endpoints: true }, thread(id, id)]
    end
    timed = seconds.each.with_index(1).flat_map do |events, second|
      [{ event: "clock", elapsed_ns: second * SECOND }, *events]
    end
    write_events("b.jsonl", [START, *processes, { event: "string", id: 9, bytes: "/app/cart.rb" },
                             *stack(1, "Cart#total"), *timed, { event: "end" }])
  end
end
