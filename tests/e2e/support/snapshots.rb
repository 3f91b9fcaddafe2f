# frozen_string_literal: true

require_relative "backtraces"
require_relative "tracing"

# For tests that take snapshots.
module Snapshots
  THREADS = File.join(Rigs::CHECKOUT, "tests/workloads/threads.rb")

  def start_ready(*command) = start(*command).tap { |process| assert_equal "ready", process.hear }

  # The one process at or below the pid.
  def snapshot(pid)
    text, errors, status = rbloupe("snapshot", "--json", "-p", pid)
    assert_equal ["", true], [errors, status.success?]
    JSON.parse(text).tap { |all| assert_equal 1, all.size }.first
  end

  def threads_of(pid) = snapshot(pid).fetch("threads").to_h { |thread| [thread["name"], thread] }

  # Takes snapshots until the block accepts one's threads.
  def threads_when(pid)
    threads = nil
    200.times do
      threads = threads_of(pid)
      return threads if yield threads
    end
    flunk "the threads stayed as #{threads.transform_values { |thread| thread["state"] }}"
  end

  def start_threads(*ruby)
    start_ready(*ruby, "--disable-gems", THREADS, File.join(dir, "threads.saved"))
  end

  # Compares a snapshot of start_threads with what Ruby said. Gives the threads, and Ruby's tids.
  def assert_true_threads(pid)
    version, saved = Marshal.load(File.binread("#{dir}/threads.saved")) # rubocop:disable Security
    threads = threads_when(pid) { |all| all.values.all? { |one| one["state"] == "blocked" } }
    assert_equal ["main", *saved.keys].sort, threads.keys.sort
    saved.each do |name, (_, frames)|
      taken = threads[name]["frames"].reverse.map { |at| at.values_at("method", "path", "line") }
      assert_equal comparable(frames, version), comparable(taken, version), name
      assert_equal [name == "napper", false], threads[name].values_at("fiber", "partial")
    end
    [threads, saved.transform_values(&:first)]
  end

  private

  def comparable(frames, version)
    Backtraces.normalise(frames.map { |frame| Backtraces::Frame.new(*frame) }, version).map(&:to_s)
  end
end
