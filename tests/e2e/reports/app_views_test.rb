# frozen_string_literal: true

require_relative "../support/cli_case"

# Reports and comparisons in the application's terms, of a made-up recording.
class AppViewsTest < Minitest::Test
  include CliCase

  # A frame is its label, its file and its line. A method begins at line 1.
  def self.gem(label, name) = [label, "/gems/#{name}-1.0/lib/#{name}.rb", 2]

  def self.app(label, file, line = 2) = [label, "/app/#{file}.rb", line]

  SERVER = [gem("Rack::Sendfile#call", "rack"), app("ServedBy#call", "served_by"),
            gem("Rack::ETag#call", "rack")].freeze
  ACTION = [*SERVER, gem("Callbacks#run", "activesupport"), app("Base#in_zone", "base"),
            gem("Time.use_zone", "activesupport"),
            gem("block in Callbacks#run", "activesupport")].freeze
  QUERY = [gem("Relation#load", "activerecord"), ["Array#each", nil, 0],
           gem("Statement#step", "sqlite3")].freeze
  GC = ["gc marking", nil, 0].freeze
  LIST = app("Lists#index", "lists", 5).freeze
  LATER = app("Lists#index", "lists", 7).freeze
  SAMPLES = {
    ["Books#index", [*ACTION, LIST, *QUERY]] => 3000,
    ["Books#index", [*ACTION, LIST, QUERY.first, GC]] => 1000,
    ["Books#index", [*ACTION, gem("Renderer#render", "actionview")]] => 500,
    ["Films#index", [*ACTION, app("Lists#index", "lists", 6)]] => 2000,
    ["Site#call", SERVER] => 1500,
    ["Mail", [app("Mail#perform", "mail"), ["Array#each", nil, 0]]] => 1600,
    ["", [app("<main>", "bin/start"), gem("<top (required)>", "puma")]] => 400
  }.freeze

  def setup
    super
    write_events("a.jsonl", events(SAMPLES))
  end

  def test_the_summary_leads_with_endpoints_and_own_lines
    text = output_of("report a.jsonl")

    assert_equal ["Findings", "Top endpoints", "Top lines of your code"],
                 text.scan(/^[A-Z][a-z ]+(?=,|$)/).first(3)
    assert_match(/^ +45\.0% +90\.00 s +22% +Books#index$/, text)
    assert_match(/Mail \(job\)\n.*Site#call \(middleware, action not known\)/, text)
    assert_match(%r{^ +40\.0% +sqlite3 +Lists#index +/app/lists\.rb:5$}, text)
    refute_match(/Top entry points/, text)
  end

  def test_json_has_endpoints_lines_methods_and_endpoints_as_entry_points
    report = json("report a.jsonl")

    assert_equal ["Books#index", "request", 4500, 90.0, 22.22, nil],
                 report["endpoints"].first.values_at(*%w[name kind samples cpu_s gc_percent
                                                         waiting_s])
    assert_equal [[5, { "sqlite3" => 3000, "activerecord" => 1000 }],
                  [6, { "(application)" => 2000 }]],
                 report["app_lines"].first(2).map { _1.values_at("line", "gems") }
    assert_equal [2000, 6000], times(report).fetch("Lists#index")
    assert_equal [["Books#index", "/app/lists.rb", 4500], ["Films#index", "/app/lists.rb", 2000],
                  ["Mail", "/app/mail.rb", 1600], ["Site#call", nil, 1500], [nil, nil, 400]],
                 report["entry_points"].map { _1.values_at("method", "path", "samples") }
  end

  def test_app_only_charges_gems_to_the_line_and_not_to_what_only_hands_on
    assert_equal({ "Lists#index:5;[in sqlite3]" => 3000, "Lists#index:6" => 2000,
                   "Lists#index:5;[in activerecord];[gc marking]" => 1000, "Mail#perform:2" => 1600,
                   "[in actionview]" => 500, "[in rack]" => 1500, "[in puma]" => 400 },
                 stacks("--app-only"))
    assert_equal [6000, 6000], times(json("report a.jsonl --app-only")).fetch("Lists#index")
  end

  def test_hide_charges_a_gem_and_its_core_methods_to_the_caller
    assert_equal({ "Lists#index:5;Statement#step:2" => 3000, "Lists#index:5;[gc marking]" => 1000,
                   "Renderer#render:2" => 500 },
                 stacks("--endpoint Books* --hide rack,active*,*#call,base.rb"))
    assert_equal({ "[hidden]" => 10_000 }, stacks("--hide *"))
  end

  def test_focus_takes_methods_paths_and_gems_and_keeps_whole_stacks
    { "Statement#*" => 3000, "app/mail.rb" => 1600,
      "activerecord,puma" => 4400 }.each do |glob, count|
      assert_equal count, stacks("--focus #{glob}").values.sum, glob
    end
    assert_equal ["Mail#perform:2;Array#each [c function]"], stacks("--focus Mail#perform").keys
    assert_nil json("report a.jsonl --focus sqlite3").dig("processes", 0, "cpu_s")
  end

  def test_a_filter_that_picks_nothing_or_cannot_be_read_is_refused
    assert_refused "report a.jsonl --endpoint Nope", 1, "It has: Books#index, Films#index"
    assert_refused "report a.jsonl --focus Nope", 1, "in a method, file or gem Nope"
    assert_refused "report a.jsonl --hide ,", 2, "--hide: the filter is empty"
  end

  def test_diff_names_a_slower_endpoint_and_then_its_line_though_the_lines_have_moved
    slower = SAMPLES.merge(["Films#index",
                            [*ACTION, LATER, *QUERY]] => 600)
    write_events("b.jsonl", events(slower, moved: 10))

    assert_match(%r{^Worse: Films#index \(\+4\.5 pt\) at /app/lists\.rb:17\b},
                 output_of("diff a.jsonl b.jsonl --fail-on worse", status: 3))
    assert_equal ["Films#index", "up", true],
                 json("diff a.jsonl b.jsonl", 3)["endpoints"].first.values_at("endpoint", "change",
                                                                              "worse")
    output_of("diff a.jsonl b.jsonl --endpoint Books#*")
  end

  def test_a_new_line_bears_out_a_growth_that_could_be_noise
    old = SAMPLES.transform_values { _1 / 4 }
    films = old.keys[3]
    added = ["Films#index", [*ACTION, self.class.app("Lists#rank", "lists", 9)]]
    { "a" => {}, "more" => { films => 610 }, "added" => { added => 110 },
      "renamed" => { films => 1, added => 609 } }.each do |name, change|
      write_events("#{name}.jsonl", events(old.merge(change)))
    end

    assert_match(%r{^Worse: Films#index \(\+3\.4 pt\) at /app/lists\.rb:9\b},
                 output_of("diff a.jsonl added.jsonl --fail-on worse", status: 3))
    %w[more renamed].each { output_of("diff a.jsonl #{_1}.jsonl --fail-on worse") }
  end

  def test_endpoints_are_no_worse_for_another_having_got_faster
    write_events("b.jsonl", events(SAMPLES.to_h do |key, count|
                                     [key, key.first == "Books#index" ? count / 2 : count]
                                   end))
    changes = json("diff a.jsonl b.jsonl", 3)["endpoints"]

    assert_equal({ "down" => 1, "up" => 3 }, changes.map { _1["change"] }.tally)
    assert_empty changes.select { _1["worse"] }
  end

  def test_the_larger_of_two_endpoints_can_be_worse_and_makes_no_other_worse_by_getting_faster
    big, small = SAMPLES.keys.values_at(0, 3)
    { "a" => 4000, "faster" => 2000, "slower" => 6000 }.each do |name, count|
      write_events("#{name}.jsonl", events({ big => count, small => 1000 }))
    end

    output_of("diff a.jsonl faster.jsonl --fail-on worse")
    assert_match(/^Worse: Books#index /, output_of("diff a.jsonl slower.jsonl", status: 3))
  end

  def test_filters_show_in_the_heading_go_together_and_say_when_they_change_nothing
    assert_includes output_of("report a.jsonl --focus sqlite3"), "(only stacks with sqlite3)"
    assert_equal({ "[in puma]" => 400 }, stacks("--app-only --endpoint no?endpoint"))
    assert_equal 3000, stacks("--app-only --hide sqlite3").fetch("Lists#index:5")
    assert_includes rbloupe("report a.jsonl --hide nope").last, "--hide nope matches no"
    assert_includes rbloupe("report a.jsonl -f exits --app-only").last, "change nothing in"
    assert_refused "report a.jsonl --focus sqlite3 --endpoint Mail", 1, "nothing was counted in"
    assert_refused "diff a.jsonl a.jsonl --endpoint Nope", 1, "a.jsonl: "
  end

  private

  def json(line, status = 0) = JSON.parse(output_of("#{line} -f json", status: status))

  def times(report) = report["methods"].to_h { [_1["method"], _1.values_at("self", "total")] }

  def stacks(options)
    output_of("report a.jsonl -f collapsed #{options}").lines.to_h do |line|
      frames, _, count = line.rpartition(" ")
      [frames.gsub(/ - [^:;]*/, ""), Integer(count)]
    end
  end

  def frame_events(frame, id, moved)
    label, path, line = frame
    place = path ? { path: (2 * id) + 1, line: line + moved, first_line: 1 + moved } : {}
    place[:kind] = frame == GC ? 2 : 1 unless path
    [{ event: "string", id: 2 * id, bytes: label },
     { event: "string", id: (2 * id) + 1, bytes: path.to_s },
     { event: "frame", id: id, label: 2 * id, **place }]
  end

  def counts(samples, frames)
    id = 0
    samples.each.with_index(1).flat_map do |((endpoint, stack), count), thread|
      [{ event: "thread", id: thread, process: 1, endpoint: endpoint,
         endpoint_kind: endpoint == "Mail" ? 1 : 0 },
       *stack.map.with_index do |frame, depth|
         { event: "stack", caller: depth.zero? ? 0 : id, id: id += 1,
           frame: frames.index(frame) + 1 }
       end,
       { event: "samples", thread: thread, stack: id, place: stack.last == GC ? 3 : 0,
         count: count }]
    end
  end

  # The kernel's account is twice what the samples would give.
  def events(samples, moved: 0)
    frames = samples.keys.flat_map(&:last).uniq
    [{ event: "start", rate_hz: 100, exits: "off" },
     { event: "process", id: 1, pid: 7, ruby: "3.4.8", has_cpu_time: true, has_endpoints: true },
     *frames.each.with_index(1).flat_map { |frame, id| frame_events(frame, id, moved) },
     { event: "clock", elapsed_ns: 300 * (10**9) }, *counts(samples, frames),
     { event: "cpu_time", process: 1, ns: samples.values.sum * 2 * (10**7) }, { event: "end" }]
  end
end
