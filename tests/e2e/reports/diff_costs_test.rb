# frozen_string_literal: true

require_relative "../support/cli_case"

# What `diff` says of CPU time, waiting and Rubies, and what it calls worse. It needs no privileges.
class DiffCostsTest < Minitest::Test
  include CliCase

  PATHS = { "Cart#total" => "/app/cart.rb", "Tax#rate" => "/app/tax.rb",
            "Tax#percent" => "/app/tax.rb", "Pool#take" => "/gems/pool-1.0/lib/pool.rb" }.freeze
  # `cpu` and `waits` are seconds by method, and `sampled` is the part of `cpu` that has samples.
  USUAL = { cpu: { "Cart#total" => 3, "Tax#rate" => 2 }, waits: nil, seconds: 20, whole: false,
            ruby: "3.4.8", jit: "yjit", sampled: 1, accounted: true, exits: 0,
            wait_kind: 0, status: 0 }.freeze
  WAITING_FOR_CPU = 2
  Run = Struct.new(*USUAL.keys, keyword_init: true)

  def test_twice_the_cost_in_the_same_shares_is_shown_by_method
    run = { whole: true, seconds: 5 }
    text = compare(run, { **run, seconds: 10, cpu: { "Cart#total" => 6, "Tax#rate" => 4 } }, 3)

    assert_match(/^ +5.00 s +10.00 s +x2 +CPU time$/, text)
    assert_match(/^ +3.00 s +6.00 s +x2 +Cart#total/, text)
    assert_includes text, "Worse: CPU time (x2), elapsed time (x2), CPU in Cart#total (x2)"
  end

  def test_a_run_that_fails_or_is_killed_is_worse_though_it_cost_no_more
    whole = { whole: true }

    assert_includes compare(whole, { **whole, status: 1 }, 3), "Worse: the new command failed"
    assert_includes compare(whole, { **whole, status: 137 }, 3), "did not reach its end"
    compare({ **whole, status: 1 }, { **whole, status: 1 }, 0)
  end

  def test_the_name_that_stdout_leads_to_picks_the_format
    compare({}, {}, 0)
    %w[a.svg a.log].each do |name|
      system(PROGRAM, "diff", "old.jsonl", "new.jsonl", chdir: @folder, out: path(name))
    end

    assert_includes read("a.svg"), "<svg"
    assert_includes read("a.log"), "No change"
  end

  def test_a_method_whose_share_fell_has_not_got_cheaper
    compare({}, { cpu: { "Cart#total" => 3, "Tax#rate" => 12 } }, 3)

    assert_equal([["Tax#rate", "up", true], ["Cart#total", "none", false]],
                 json["cpu_time"].map { _1.values_at("method", "change", "worse") })
    assert_equal([60, 15], json["cpu_time"].map { _1.dig("new", "value") })
  end

  def test_cpu_time_is_the_kernels_and_runs_may_differ_a_little
    compare({ sampled: 0.3 }, { cpu: { "Cart#total" => 3.3, "Tax#rate" => 2.3 } }, 0)

    assert_equal [0, 5, 5.6], [json["changes"], *%w[old new].map { json.dig(_1, "cpu_s") }]
  end

  def test_samples_that_fall_short_of_the_kernels_account_are_no_regression
    text = compare({ sampled: 0.75, accounted: false }, {}, 0)

    assert_includes text, "Old: Its CPU time is from samples"
  end

  def test_a_longer_wait_is_a_change_and_is_worse_in_the_applications_code
    text = compare({ waits: { "Tax#rate" => 2, "Pool#take" => 13 } },
                   { waits: { "Tax#rate" => 10, "Pool#take" => 5 } }, 3)

    assert_match(/^ +10% +50% +x5 +blocked +Tax#rate/, text)
    assert_includes text, "Worse: waiting in Tax#rate (x5)."
    assert_includes output_of("diff new.jsonl old.jsonl --fail-on worse"), "2 changes"
  end

  def test_a_whole_run_that_takes_longer_is_worse_without_wall
    assert_includes compare({ whole: true }, { whole: true, seconds: 40 }, 3), "Worse: elapsed time"
    assert_includes compare({}, {}, 0), "Waiting time is not compared"
  end

  def test_a_busier_host_is_not_worse
    run = { whole: true, wait_kind: WAITING_FOR_CPU }
    text = compare({ **run, seconds: 6, waits: { "Tax#rate" => 1 } },
                   { **run, seconds: 15, waits: { "Tax#rate" => 10 } }, 0)

    assert_match(/x2.5 +elapsed time/, text)
  end

  def test_what_is_faster_or_has_only_moved_is_a_change_and_is_not_worse
    [[{}, { cpu: { "Cart#total" => 3, "Tax#percent" => 2 } }],
     [{ whole: true, exits: 5000 }, { whole: true, exits: 5000, seconds: 6 }],
     [{ cpu: { "Tax#rate" => 15 }, waits: { "Cart#total" => 5 } },
      { cpu: { "Tax#rate" => 5 }, waits: { "Cart#total" => 15 } }]].each do |old, new|
      assert_includes compare(old, new, 0), "No cost grew."
      rbloupe("diff old.jsonl new.jsonl", status: 3)
    end
  end

  def test_more_side_exits_are_worse
    compare({ exits: 500 }, { exits: 5000 }, 3)
    compare({ exits: 0 }, { exits: 60 }, 0)
  end

  def test_each_side_names_its_ruby_and_jit
    text = compare({ ruby: "3.3.6", jit: "" }, { ruby: "4.0.6", jit: "zjit" }, 0)

    assert_match(/^Old: Ruby 3.3.6 with its JIT off, .*^New: Ruby 4.0.6 with ZJIT, /m, text)
    assert_equal [{ "ruby" => "3.3.6", "jit" => "off" }], json.dig("old", "rubies")
    assert_equal [{ "ruby" => "4.0.6", "jit" => "zjit" }], json.dig("new", "rubies")
  end

  private

  def compare(old, new, status)
    { old: old, new: new }.each do |name, given|
      write_events("#{name}.jsonl", events(Run.new(**USUAL, **given)))
    end
    output_of("diff old.jsonl new.jsonl --fail-on worse", status: status)
  end

  def json
    words = %w[diff old.jsonl new.jsonl -f json]
    JSON.parse(IO.popen([PROGRAM, *words], chdir: @folder, &:read))
  end

  def ns(seconds) = (seconds * (10**9)).round

  def stack(method) = PATHS.keys.index(method) + 1

  def code
    PATHS.each.with_index(1).flat_map do |(label, path), id|
      [{ event: "string", id: id, bytes: label }, { event: "string", id: 10 + id, bytes: path },
       { event: "frame", id: id, label: id, path: 10 + id, line: id, first_line: id },
       { event: "stack", id: id, frame: id }]
    end
  end

  def counts(run)
    samples = run.cpu.map do |method, seconds|
      { event: "samples", thread: 1, stack: stack(method),
        count: (100 * seconds * run.sampled).round }
    end
    waits = run.waits&.map do |method, seconds|
      { event: "waits", thread: 1, stack: stack(method), wait: run.wait_kind, ns: ns(seconds) }
    end
    [*samples, *waits, { event: "cpu_time", process: 1, ns: ns(run.cpu.values.sum) },
     { event: "exits", thread: 1, stack: 1, count: run.exits }]
  end

  def events(run)
    ending = run.whole ? [{ event: "process_end", process: 1, until_ns: ns(run.seconds) }] : []
    [{ event: "start", rate_hz: 100, wall: !run.waits.nil? },
     { event: "process", id: 1, pid: 7, ruby: run.ruby, from_birth: run.whole,
       has_cpu_time: run.accounted },
     { event: "jit", process: 1, name: run.jit, built_in: true },
     { event: "exit_counting", process: 1, counting: true }, { event: "thread", id: 1, process: 1 },
     *code, { event: "clock", elapsed_ns: ns(run.seconds) }, *counts(run),
     *ending, { event: "command_failed", status: run.status }, { event: "end" }]
  end
end
