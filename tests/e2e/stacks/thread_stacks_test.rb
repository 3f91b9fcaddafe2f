# frozen_string_literal: true

require_relative "../support/tracing"

# Each thread, fiber and Ractor has its own stack, under its own name.
class ThreadStacksTest < TracingTest
  # The workload's methods, and the threads that run them.
  THREADS = {
    "in_main" => "main ()", "in_alpha" => "alpha ()", "in_beta" => "b\u00e9ta ()",
    "outside_gvl" => "zlib ()", "in_fiber" => "host (fiber)", "around_fiber" => "host ()"
  }.freeze
  RACTORS = { "in_ractor" => "(Ractor worker)", "in_unnamed_ractor" => "(Ractor #3)" }.freeze
  METHOD = /\A(?:Object#)?(#{Regexp.union(*THREADS.keys, *RACTORS.keys)}) /

  [*Rubies::SERIES, "debian12", "debian13", "static"].each do |build|
    define_method("test_threads_have_their_own_stacks_and_names_on_#{build}") do
      assert_own_stacks record_threads(build), ractors: !build.start_with?("2.")
    end
  end

  [*Rubies::YJIT, Rubies::DEBIAN_3_4].each do |build|
    define_method("test_m_n_threads_have_their_own_stacks_and_names_on_#{build}") do
      stacks = record_threads(build, "RUBY_MN_THREADS=1")

      assert_own_stacks stacks, ractors: true
      assert_empty stacks.keys.map(&:first).grep(/alpha \(tid/), "an M:N thread has no fixed tid"
    end
  end

  private

  def record_threads(build, *environment)
    record("--rate", 2000, "--exits", "off", "--", "env", environment, Rubies.command(build),
           "--disable-gems", "-W0", Rigs.workload("stacks/threads.rb"))
      .stacks("--group-by", "thread")
  end

  def assert_own_stacks(stacks, ractors:)
    seen = stacks.keys.flat_map do |thread, *frames|
      name = thread[/\A\[thread (.*)\]\z/, 1].gsub(/(, )?[tp]id \d+/, "")
      frames.filter_map { _1[METHOD, 1] }.map { |method| [method, name] }
    end

    assert_equal (ractors ? THREADS.merge(RACTORS) : THREADS).sort, seen.uniq.sort
  end
end
