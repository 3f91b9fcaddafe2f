# frozen_string_literal: true

require "yaml"
require_relative "../support/cli_case"
require_relative "../support/tracing"

# `history check` on made-up series. It needs no privileges.
class HistoryCheckTest < Minitest::Test
  include CliCase

  USUAL = { ratio_in_yjit: 99.5, sampled_ratio_in_jit: 60, samples: 5000, side_exits_total: 1000,
            invalidation_count: 100, compile_time_ms: 500, duration_s: 10, ruby: "3.4.7",
            inline_code_size: 600_000, outlined_code_size: 400_000, cpu_s: 4,
            cpu_source: "kernel" }.freeze
  CHANGES = {
    "cpu" => [:cpu_s, 8, 1],
    "ratio" => [:ratio_in_yjit, 98, 100], "time-in-jit" => [:sampled_ratio_in_jit, 50, 90],
    "exits" => [:side_exits_total, 1300, 0], "invalidations" => [:invalidation_count, 130, 0],
    "compile-time" => [:compile_time_ms, 800, 100], "code-size" => [:inline_code_size, 700_000, 1]
  }.freeze

  # Each change makes an entry.
  def check(*changes, status: 0, options: "")
    FileUtils.mkdir_p(path("yjit-stats"))
    lines = changes.each.with_index(20_261_201).map do |more, date|
      "#{date}: #{USUAL.merge(more).to_json}\n"
    end
    write("yjit-stats/shop.yml", lines.join)
    output_of("history check #{options}", status: status)
  end

  def test_each_metric_is_named_when_it_gets_worse_and_not_when_it_gets_better
    CHANGES.each do |name, (key, worse, better)|
      text = check({}, {}, {}, { key => worse }, status: 3)

      assert_equal [name], text.scan(/^  (\S+): /).flatten
      assert_match(/: ok, against 3 /, check({}, {}, {}, { key => better }))
    end
  end

  def test_a_noisy_series_has_a_wider_limit_and_one_odd_day_does_not_give_it_one
    exits = ->(*counts) { counts.map { { side_exits_total: _1 } } }

    check(*exits.call(700, 1000, 1300, 1500))
    check(*exits.call(1000, 9000, 1000, 1500), status: 3)
  end

  def test_thresholds_can_be_set
    check({}, {}, {}, { side_exits_total: 1300 }, options: "--threshold exits=40%")
    check({}, {}, {}, { side_exits_total: 9000 }, options: "--threshold ratio=1,exits=off")
    check({}, {}, {}, { ratio_in_yjit: 99.3 }, options: "--threshold ratio=0.1", status: 3)
  end

  def test_few_samples_and_a_slow_machine_are_no_regression
    check({}, {}, {}, { sampled_ratio_in_jit: 45, samples: 50 })
    check({}, {}, {}, { compile_time_ms: 1000, duration_s: 20 })
  end

  def test_too_few_entries_of_the_same_kind_is_said_and_is_no_failure
    assert_includes check({}, {}, { side_exits_total: 9000 }), "needs 3 earlier entries, and has 2"
    assert_includes check({}, {}, {}, { full_stats: false, side_exits_total: 9000 }), "same way"
    assert_includes check({}, {}, {}, { complete: false }), "incomplete"
    assert_includes check({}, {}, {}, { ratio_in_yjit: nil }), "not judged: ratio"
  end

  def test_beside_the_count_of_the_vm_its_reasons_are_compared_and_not_the_sites_seen
    usual = { top_exit_site_shares: { "a" => 50, "b" => 50 }, side_exits_seen: 100,
              side_exits_source: "vm", top_exit_reasons: { "opt_plus" => 1000 } }
    worse = usual.merge(side_exits_total: 5000, top_exit_site_shares: { "a" => 90, "b" => 10 },
                        top_exit_reasons: { "opt_plus" => 5000 })
    text = check(usual, usual, usual, worse, status: 3)

    assert_equal ["opt_plus: 5,000, from 1,000"], text.scan(/grew: (.*)/).flatten
  end

  def test_a_part_of_a_services_life_is_compared_by_its_rate
    part = lambda do |seconds, rate|
      { whole_run: false, cpu_s: seconds, duration_s: seconds, side_exits_per_cpu_s: rate,
        side_exits_total: seconds * rate, top_exit_sites: { "a" => seconds * rate } }
    end
    usual = Array.new(3) { part.call(10, 100) }

    check(*usual, part.call(60, 100))
    assert_includes check(*usual, part.call(2, 400), status: 3),
                    "a: about 400 a CPU second, from 100"
  end

  def test_reasons_are_matched_with_and_without_rubybenchs_prefix
    before = { side_exits_source: "vm", top_exit_reasons: { "opt_plus" => 1000 } }
    after = before.merge(side_exits_total: 5000, top_exit_reasons: { "exit_opt_plus" => 5000 })

    assert_includes check(before, before, before, after, status: 3), "opt_plus: 5,000, from 1,000"
  end

  # Ten seconds of a service that is so many seconds old. Its warm-up slows down, and never ends.
  def service(age, **more)
    now, before = [age + 10, age].map { Math.log(1 + _1) }
    cold = 30.0 / (10 + age)
    { whole_run: false, cpu_s: 4 * (1 + cold), sampled_ratio_in_jit: 60 / (1 + cold),
      sampled_ratio_not_compiled: 100 * cold / (1 + cold), ratio_in_yjit: 100 - (10 * cold),
      ratio_in_recording: 99.5 - cold, side_exits_per_cpu_s: 500 * (1 + cold),
      inline_code_size: 600_000 * now, outlined_code_size: 400_000 * now,
      code_bytes_in_recording: 1_000_000 * (now - before), compile_time_ms: 500 * now,
      compile_ms_in_recording: 500 * (now - before), invalidation_count: (100 * now) + age,
      invalidations_in_recording: (100 * (now - before)) + 10, **more }
  end

  def test_a_service_is_no_regression_at_any_age
    ages = [600, 660, 630, 86_400, 0, 3, 3600, 20, 900, 604_800, 60, 1, 7200, 300, 5, 40_000, 120,
            10, 1800, 250_000, 0, 30, 10_000]

    (4..ages.size).each do |count|
      assert_match(/: (ok|undecided), against/, check(*ages.first(count).map { service(_1) }))
    end
  end

  def test_twice_the_cpu_in_each_second_is_a_regression_unless_it_has_just_started
    usual = [600, 3600, 900].map { service(_1) }

    check(*usual, service(700, cpu_s: 8, duration_s: 20))
    assert_match(/: undecided, .*age: cpu.*again later/m, check(*usual, service(0, cpu_s: 40)))
    [30, 700, 86_400].each do |age|
      text = check(*usual, service(age, cpu_s: 2 * service(age)[:cpu_s]), status: 3)

      assert_equal ["cpu"], text.scan(/^  (\S+): /).flatten
    end
  end

  def test_neither_earlier_warm_ups_nor_noise_hide_twice_the_cpu
    check(*[0, 2, 600, 900, 5, 3600, 700].map { service(_1) }, service(800, cpu_s: 8), status: 3)
    noisy = [3, 4, 5, 3, 5].map { { cpu_s: _1 } }

    check(*noisy, { cpu_s: 6 })
    check(*noisy, { cpu_s: 8 }, status: 3)
  end

  def test_a_services_counter_is_a_regression_if_it_grows_during_the_recording
    usual = [600, 660, 630].map { service(_1) }
    storm = service(640, invalidation_count: 60_000, invalidations_in_recording: 1000)

    assert_equal ["invalidations"], check(*usual, storm, status: 3).scan(/^  (\S+): /).flatten
    assert_includes check(*usual, service(86_400)), "the service's age: invalidations"
    released = usual.map { _1.reject { |key, _| key.end_with?("_in_recording") } }

    check(*released, storm)
    check(*released, storm.merge(invalidations_in_recording: 5000), status: 3)
  end

  def test_cpu_time_from_samples_is_compared_only_with_its_like
    sampled = Array.new(3) { { cpu_source: nil, cpu_s: 0.7 } }

    assert_includes check(*sampled, {}), "not judged: cpu"
    assert_includes check(*sampled, { cpu_source: "samples" }, status: 3), "cpu: cpu_s rose to 4"
  end

  def test_a_lower_bound_over_the_limit_is_a_regression_and_is_never_a_baseline
    usual = Array.new(3) { { top_exit_sites: { "a" => 1000 } } }
    bound = lambda do |seen|
      { side_exits_total: nil, side_exits_seen: seen, top_exit_site_shares: { "a" => 100 } }
    end
    text = check(*usual, bound.call(9000), status: 3)

    assert_includes text, "rose to at least 9,000 from a median of 1,000"
    assert_includes text, "grew: a: at least 9,000, from 1,000"
    assert_includes check(*usual, bound.call(50)), "not judged: exits"
    assert_includes check(*Array.new(3) { bound.call(50) }, {}), "not judged: exits"
  end

  def test_an_entry_with_nothing_to_judge_is_not_called_ok
    assert_includes check({}, {}, {}, USUAL.transform_values { nil }), "not checked: no metric"
  end

  def test_a_change_in_the_number_of_processes_is_pointed_out
    text = check({}, {}, { processes: 2 }, { processes: 4, side_exits_total: 2000 }, status: 3)

    assert_includes text, "the processes went from 2 to 4."
  end

  def test_a_change_of_ruby_is_pointed_out
    text = check({}, {}, {}, { ruby: "4.0.0", ratio_in_yjit: 90 }, status: 3)

    assert_includes text, "Ruby changed from 3.4.7 to 4.0.0."
  end
end

# `record --history` on real Rubies.
class RecordedHistoryTest < TracingTest
  CODE = "def add(a, b) = a + b; 5000.times { add(_1, 1) }; " \
         "Integer(ARGV[0]).times { add(2**62 - 1, 1) }"

  def add(day, overflows, *options, ruby: any_ruby, jit: "--yjit")
    record("--exits", "exact", "--history", "#{dir}/h", "--name", "sums",
           "--date", 20_261_200 + day, *options,
           "--", ruby, "--disable-gems", *jit, script(CODE, "sums.rb"), overflows)
  end

  def check = rbloupe(%w[history check --threshold compile_time=off,cpu=off --dir], "#{dir}/h")

  def latest(jit) = YAML.load_file("#{dir}/h/#{jit}-stats/sums.yml").values.last

  def test_a_command_that_failed_is_added_only_on_request
    ruby = "#{any_ruby} --disable-gems --yjit -e 0"
    failed = record("--history", "#{dir}/h", "--name", "sums", "--", "sh", "-c", "#{ruby}; exit 7",
                    status: 7)
    add = %W[history add #{failed.path} --dir #{dir}/h --name sums]
    _, errors, status = rbloupe(add)

    assert_equal 1, status.exitstatus
    [failed.stderr, errors].each { assert_includes _1, "the command failed with status 7" }
    refute_path_exists "#{dir}/h"
    rbloupe(add, "--allow-failure")
    record("--history", "#{dir}/h", "--name", "sums", "--allow-failure", "--revision", "b", "--",
           "sh", "-c", "#{ruby}; exit 1", status: 1)

    assert_equal %w[b kernel], latest("yjit").values_at("revision", "cpu_source")
  end

  def test_a_planted_regression_is_caught_with_its_site
    (1..4).each { add(_1, 0) }

    assert_predicate check.last, :success?
    add(5, 3000)
    text, _, status = check

    assert_equal 3, status.exitstatus
    assert_match(/^  exits: side_exits_total rose to 3,0\d\d /, text)
    assert_includes text, "grew: opt_plus in Object#add (sums.rb): 3,000, and was not among"
  end

  def test_full_stats_gives_the_ratio_where_the_build_has_it
    add(1, 10, "--full-stats", jit: [])

    assert_includes 1..100, latest("yjit")["ratio_in_yjit"]
  end

  needs_conda
  def test_full_stats_gives_the_vms_exits_where_the_build_has_no_ratio
    add(2, 10, "--full-stats", ruby: Rubies.path("4.0.6"))

    assert_predicate latest("yjit")["ratio_in_yjit"], :nan?
    assert_equal "vm", latest("yjit")["side_exits_source"]
    add(3, 10, "--full-stats", ruby: Rubies.path("4.0.6"), jit: "--zjit")

    assert_equal [true, "vm"], latest("zjit").values_at("full_stats", "side_exits_source")
  end
end
