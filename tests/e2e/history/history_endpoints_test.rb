# frozen_string_literal: true

require "yaml"
require_relative "../support/cli_case"

# Endpoints in a history's entries, and in `history check`. It needs no privileges.
class HistoryEndpointsTest < Minitest::Test
  include CliCase

  MIX = { "Orders#index" => 2000, "Cart#show" => 1500, "Home#show" => 1000, "Mail" => 500 }.freeze

  def test_an_entry_keeps_the_largest_endpoints_and_a_check_names_the_one_that_grew
    hostile = "A\e[2J: \"#x\n"
    many = (1..40).to_h { ["Job#{_1}", 100 + _1] }
    [1000, 1000, 1000, 2000].each.with_index(20_200_101) do |samples, date|
      add(many.merge(hostile => samples), date)
    end
    kept = YAML.load_file(path("yjit-stats/shop.yml")).values.last["top_endpoint_samples"]

    assert_equal [2000, *140.downto(112)], kept.values
    assert_includes output_of("history check", status: 3),
                    "  endpoints: #{kept.keys.first} rose to 29.3% of the CPU time from a median " \
                    "of 17.2%; beside the others it takes about 2.0 times as much\n"
    assert_equal 'A\x1B[2J: "#x\n', kept.keys.first
  end

  def test_middleware_whose_action_is_not_known_is_no_endpoint_of_an_entry
    add({ "Shop::Application#call" => 90, "CartsController#show" => 10 }, 20_200_101)

    assert_equal({ "CartsController#show" => 10 },
                 YAML.load_file(path("yjit-stats/shop.yml")).values.last["top_endpoint_samples"])
  end

  def test_only_the_slower_endpoint_is_named_whatever_the_load
    slower = MIX.merge("Cart#show" => 2300)

    assert_equal ["Cart#show"], worse(MIX, slower)
    assert_equal ["Cart#show"], worse(MIX, slower.transform_values { _1 * 3 })
    assert_equal ["a"], worse({ "a" => 4000, "b" => 1000 }, { "a" => 6500, "b" => 1000 })
  end

  def test_more_load_and_a_faster_endpoint_blame_no_endpoint
    assert_empty worse(MIX, MIX.transform_values { _1 * 2 })
    assert_empty worse(MIX, MIX.merge("Orders#index" => 200), status: 0)
    assert_empty worse({ "a" => 4000, "b" => 1000 }, { "a" => 1000, "b" => 1000 }, status: 0)
  end

  def test_a_new_endpoint_raises_no_alarm_but_explains_one
    check([MIX, MIX, MIX, MIX.merge("Nightly" => 1250)])

    assert_includes check([MIX, MIX, MIX, MIX.merge("Nightly" => 5000)], status: 3),
                    "Nightly has 50.0% of the CPU time"
  end

  def test_it_can_be_turned_off_and_waits_for_three_entries_with_endpoints
    slower = MIX.merge("Cart#show" => 2300)

    %w[endpoints=off endpoints=80 cpu=off].each do |threshold|
      check([MIX, MIX, MIX, slower], options: "--threshold #{threshold}")
    end

    assert_match(/not judged: .*endpoints/, check([nil, MIX, MIX, slower]))
    refute_includes check([MIX, MIX, MIX, nil]), "endpoints"
  end

  def test_the_noise_of_sampling_raises_no_alarm_in_many_unchanged_services
    random = Random.new(1)
    300.times do |service|
      means = (1..(2 + (service % 29))).to_h { ["e#{_1}", (30 << (service % 7)) / _1.to_f] }
      write_series("s#{service}", Array.new(4) { means.transform_values { sampled(_1, random) } })
    end

    assert_equal 300, output_of("history check --threshold cpu=1000").scan(": ok,").size
  end

  private

  # A Poisson count.
  def sampled(mean, random)
    count = 0
    count += 1 while (mean += Math.log(1 - random.rand)).positive?
    count
  end

  def write_series(name, mixes)
    FileUtils.mkdir_p(path("yjit-stats"))
    lines = mixes.each.with_index(20_261_201).map do |mix, date|
      samples = (mix || MIX).values.sum
      entry = { whole_run: false, duration_s: 60, samples: samples, cpu_s: samples / 100.0,
                cpu_source: "kernel", top_endpoint_samples: mix }
      "#{date}: #{entry.to_json}\n"
    end
    write("yjit-stats/#{name}.yml", lines.join)
  end

  def check(mixes, status: 0, options: "")
    write_series("shop", mixes)
    output_of("history check #{options}", status: status)
  end

  def worse(usual, newest, status: 3)
    check([usual, usual, usual, newest], status: status).scan(/^  endpoints: (\S+)/).flatten
  end

  def add(mix, date)
    counts = mix.each.with_index(2).flat_map do |(name, count), id|
      [{ event: "thread", id: id, process: 1, endpoint: name },
       { event: "samples", thread: id, stack: 1, count: count }]
    end
    write_events("run.jsonl", [*EVENTS[0..7], { event: "jit", process: 1, name: "yjit" }, *counts,
                               { event: "end" }])
    rbloupe("history add run.jsonl --name shop --date #{date}")
  end
end
