# frozen_string_literal: true

require_relative "../support/cli_case"

# `diff` on made-up recordings. It needs no privileges.
class DiffTest < Minitest::Test
  include CliCase

  HOSTILE = "<script>\"';&\n\e[2J]]>"
  USUAL = { "Cart#total" => 50, "Tax#rate" => 30, "Rack#call" => 20 }.freeze

  def test_length_rate_release_versions_and_moved_lines_are_no_change
    recording("old", exits: 40, stats: { "invalidation_count" => 30 }, compiles: 20)
    recording("new", exits: 40, stats: { "invalidation_count" => 30 }, compiles: 20,
                     seconds: 35, rate: 300, root: "/app/releases/20261225/rack-3.2.0", shift: 17)
    rbloupe("convert new.jsonl new.rbl")
    result = JSON.parse(output_of("diff old.jsonl new.rbl -f json"))

    assert_equal 0, result["changes"]
    assert_equal([3, 1, 5], %w[self_time exit_sites compiles].map { result[_1].size })
    sites = result["exit_sites"][0].values_at("old", "new")
    assert_equal([[40.0, 5], [40.0, 22]], sites.map { _1.values_at("value", "line") })
    assert_includes output_of("diff old.jsonl new.rbl"), "No change beyond noise."
  end

  def test_each_kind_of_change_is_found
    recording("old", exits: 40, stats: { "invalidation_count" => 3, "other" => 9 }, compiles: 1)
    recording("new", exits: 400, stats: { "invalidation_count" => 30, "other" => 9 }, compiles: 20,
                     methods: { "Cart#total" => 50, "Slow#one" => 30, "Rack#call" => 20 },
                     root: "/srv/elsewhere", seconds: 20)
    text, = rbloupe("diff old.jsonl new.jsonl", status: 3)

    [/^ +0.0% +30.0% +\+30.0 pt +Slow#one/, /^ +30.0% +0.0% +-30.0 pt +Tax#rate/,
     %r{^ +40/s +400/s +x10 +opt_plus +Cart#total +/srv/elsewhere/a.rb:5$},
     %r{^ +3/s +30/s +x10 +invalidation_count$},
     %r{^ +1/s +20/s +x20 +Cart#total}].each { assert_match _1, text }
    refute_match(/Rack#call|other/, text)
  end

  def test_a_warm_up_is_not_spread_over_a_longer_recording
    recording("old", from_birth: true, stats: { "compiled_iseq_count" => 400 })
    recording("new", from_birth: true, stats: { "compiled_iseq_count" => 100 }, seconds: 40)

    assert_includes output_of("diff old.jsonl new.jsonl"), "No change beyond noise."
  end

  def test_bounds_estimates_and_unknowns_stay_marked
    recording("exact", exits: 4000)
    recording("bound", exits: 40, counting: [{ event: "exit_counting", process: 1, counting: true,
                                               missed: true, reason: "it was late" }])
    recording("off", counting: [])
    recording("windows", exits: 400, counting: windows)

    assert_match(%r{>=40/s +4,000/s +\? +opt_plus.*it was late}m,
                 output_of("diff bound.jsonl exact.jsonl"))
    assert_match(%r{4,000/s +~4,000/s \([\d,]+ to [\d,]+\) +- +side exits},
                 output_of("diff exact.jsonl windows.jsonl"))
    site = JSON.parse(output_of("diff bound.jsonl windows.jsonl -f json"))["exit_sites"][0]
    assert_nil site.fetch("change")
    assert_equal [nil, 40.0], site["old"].values_at("value", "at_least")
    assert_equal [4000.0, true], site["new"].values_at("value", "estimated")
    result = JSON.parse(output_of("diff off.jsonl exact.jsonl -f json"))
    assert_nil result.fetch("exit_sites")
    assert_match(/does not say/, result.dig("reasons", "exit_sites", "old"))
  end

  def test_the_flamegraph_shows_what_came_and_what_went
    recording("old")
    recording("new", methods: { "Cart#total" => 50, "Slow#one" => 30, "Rack#call" => 20 }, shift: 3)
    rbloupe("diff old.jsonl new.jsonl -o d.svg", status: 3)
    boxes = read("d.svg").scan(/<g class="([\w-]+)" data-box[^>]*><title>(\S+).*?width="([\d.]+)"/m)

    assert_equal({ "all" => ["same", 100],
                   "Cart#total" => ["same", 50], "Rack#call" => ["same", 20],
                   "Slow#one" => ["much-more", 15], "Tax#rate" => ["much-less", 15] },
                 boxes.to_h { |paint, name, width| [name, [paint, (width.to_f / 11.8).round]] })
  end

  def test_hostile_names_stay_text
    recording("old")
    recording("new", methods: { HOSTILE => 100 }, root: HOSTILE, exits: 9, stats: { HOSTILE => 50 })
    text, json, svg = %w[text json flamegraph].map do |format|
      rbloupe("diff old.jsonl new.jsonl -f #{format}", status: 3).first
    end

    assert_includes text, '<script>"\';&\n\x1B[2J]]>'
    assert_equal HOSTILE, JSON.parse(json).dig("self_time", 0, "method")
    assert_includes svg, '&lt;script&gt;&quot;&#39;;&amp;\n\x1B[2J]]&gt;'
    assert_equal 1, svg.scan("<script>").size
    refute_includes text + json + svg, "\e"
  end

  def test_bad_input_is_named
    recording("idle", methods: { "Cart#total" => 0 })
    write("junk", "no recording")

    assert_refused "diff a.jsonl", 2, "two recordings"
    assert_refused "diff - -", 2, "only one recording"
    assert_refused "diff a.jsonl idle.jsonl -o idle.jsonl", 2, "one of the recordings"
    assert_refused "diff a.jsonl a.jsonl -o d.png", 2, "cannot tell the format"
    assert_refused "diff a.jsonl missing.rbl", 1, "missing.rbl"
    assert_refused "diff junk a.jsonl", 1, "junk"
    assert_refused "diff a.jsonl idle.jsonl -o d.svg", 1, "idle.jsonl has no samples"
  end

  private

  def counted = [{ event: "exit_counting", process: 1, counting: true }]

  def windows
    [*counted, { event: "exit_counting", process: 1, reason: "over budget" },
     { event: "exit_windows", process: 1, counted_cpu_ns: 10**9, skipped_cpu_ns: 9 * (10**9),
       windows: 30 }]
  end

  def code(methods, root, shift)
    methods.each.with_index(1).flat_map do |label, id|
      [{ event: "string", id: 10 + id, bytes: label },
       { event: "string", id: 20 + id, bytes: "#{root}/a.rb" },
       { event: "frame", id: id, label: 10 + id, path: 20 + id, line: (id * 5) + shift,
         first_line: (id * 4) + shift },
       { event: "stack", id: id, frame: id }]
    end
  end

  def counters(stats, seconds)
    names = stats.keys.each.with_index(30).map { |key, id| { event: "string", id: id, bytes: key } }
    names + [0, seconds].flat_map do |time|
      values = stats.values.each.with_index(30).map do |rate, id|
        { event: "stat", process: 1, name: id, value: rate * time }
      end
      [{ event: "stats_reading", process: 1 }, *values]
    end
  end

  def compilations(count)
    [{ event: "compile_recording", process: 1 },
     *(1..count).map { { event: "compile", id: _1, thread: 1, stack: 1, has_counters: true } }]
  end

  # Methods have their percentages of one CPU, and the other amounts are per second.
  def recording(name, **given)
    usual = { seconds: 10, rate: 100, methods: USUAL, root: "/app/releases/20261201/rack-3.1.8",
              shift: 0, exits: 0, stats: {}, compiles: 0, counting: counted, from_birth: false }
    write_events("#{name}.jsonl", events(Struct.new(*usual.keys).new(*usual.merge(given).values)))
  end

  def events(run)
    samples = run[:methods].values.each.with_index(1).map do |percent, id|
      { event: "samples", thread: 1, stack: id, count: percent * run.rate * run.seconds / 100 }
    end
    [{ event: "start", rate_hz: run.rate, compiles: "*" },
     { event: "process", id: 1, pid: 7, ruby: "3.4.8", from_birth: run.from_birth },
     { event: "jit", process: 1, name: "yjit" }, { event: "thread", id: 1, process: 1 },
     { event: "string", id: 1, bytes: "opt_plus" }, *code(run[:methods].keys, run.root, run.shift),
     { event: "clock", elapsed_ns: run.seconds * (10**9) }, *run.counting, *samples,
     { event: "exits", thread: 1, stack: 1, insn: 1, count: run.exits * run.seconds },
     *counters(run.stats, run.seconds), *compilations(run.compiles * run.seconds), { event: "end" }]
  end
end
