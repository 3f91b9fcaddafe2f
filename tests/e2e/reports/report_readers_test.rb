# frozen_string_literal: true

require "json"
require "minitest/autorun"
require "open3"
require "tempfile"
require "yaml"

# Ruby's own parsers read the reports back. It needs no privileges.
class ReportReadersTest < Minitest::Test
  PROGRAM = ENV.fetch("RBLOUPE") { File.expand_path("../../../build/rbloupe", __dir__) }
  NAMES = ["a: b # c", "\"'\\", "x\ny\e[2J\u007F\u0085\u2028\u202E\uFFFF", "null", "no", "1", ":a",
           "<<a", "*a", "日本😀", "x" * 2000, "\e" * 900].freeze

  def test_yaml_loads_hostile_names_as_they_were
    process = YAML.safe_load(report("stats")).dig("processes", 0)

    assert_equal NAMES.first(3).join, process["title"]
    assert_equal({ "id" => nil, "name" => "}, {" }, process["container"])
    assert_equal(NAMES.to_h { |name| ["exit_#{name}", 7] }.merge(NAMES.to_h { |name| [name, 7] }),
                 process["counters"].transform_values { |counter| counter["value"] })
    assert_equal 7 * NAMES.size, process.dig("derived", "side_exits_total")
  end

  def test_json_loads_hostile_names_as_they_were
    process = JSON.parse(report("json")).dig("processes", 0)

    assert_equal NAMES.first(3).join, process["title"]
    assert_equal [7] * NAMES.size, process["stats"].values_at(*NAMES)
  end

  private

  def counters
    (NAMES.map { |name| "exit_#{name}" }.reverse + NAMES).each.with_index(1).flat_map do |name, id|
      [{ event: "string", id: id, bytes: name }, { event: "stat", process: 1, name: id, value: 7 }]
    end
  end

  def events
    [{ event: "start" }, { event: "process", id: 1, pid: 9, container_name: "}, {" },
     { event: "title", process: 1, title: NAMES.first(3).join },
     { event: "stats_reading", process: 1 }, *counters, { event: "end" }]
  end

  def report(format)
    Tempfile.create("rbloupe") do |file|
      File.write(file, events.map { |event| "#{event.to_json}\n" }.join)
      out, status = Open3.capture2(PROGRAM, "report", file.path, "--format", format)
      assert_predicate status, :success?
      out.force_encoding(Encoding::UTF_8)
    end
  end
end
