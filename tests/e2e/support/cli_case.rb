# frozen_string_literal: true

require "fileutils"
require "json"
require "minitest/autorun"
require "open3"
require "tmpdir"

# Runs rbloupe in a scratch folder that holds a small recording. It needs no privileges.
module CliCase
  PROGRAM = ENV.fetch("RBLOUPE") { File.expand_path("../../../build/rbloupe", __dir__) }
  EVENTS = [
    { event: "start", rate_hz: 99, exits: "off" },
    { event: "process", id: 1, pid: 4021, ruby: "3.4.8" },
    { event: "thread", id: 1, process: 1, name: "main" },
    { event: "string", id: 1, bytes: "Cart#total" },
    { event: "string", id: 2, bytes: "/app/cart.rb" },
    { event: "frame", id: 1, label: 1, path: 2, line: 4 },
    { event: "stack", id: 1, frame: 1 },
    *[90, 6, 1].each.with_index(1).flat_map do |count, second|
      [{ event: "clock", elapsed_ns: second * (10**9) },
       { event: "samples", thread: 1, stack: 1, count: count }]
    end,
    { event: "end" }
  ].freeze

  def setup
    @folder = Dir.mktmpdir("rbloupe-cli")
    write_events("a.jsonl", EVENTS)
  end

  def teardown = FileUtils.remove_entry(@folder)

  private

  def path(name) = File.join(@folder, name)
  def read(name) = File.binread(path(name))
  def write(name, bytes) = File.binwrite(path(name), bytes)
  def write_events(name, events) = write(name, events.map { |event| "#{event.to_json}\n" }.join)
  def collapsed(count) = "Cart#total - /app/cart.rb:4 #{count}\n"

  # Returns stdout and stderr.
  def rbloupe(line, status: 0, **options)
    out, err, result = Open3.capture3(PROGRAM, *line.split, chdir: @folder, **options)
    assert_equal status, result.exitstatus, "rbloupe #{line}: #{err}"
    [out, err]
  end

  def output_of(line, **options)
    out, err = rbloupe(line, **options)
    assert_empty err
    out
  end

  def assert_refused(line, status, message)
    out, err = rbloupe(line, status: status)
    assert_empty out
    assert_includes err, message
  end
end
