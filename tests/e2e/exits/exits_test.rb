# frozen_string_literal: true

require_relative "../support/tracing"

# Side exits of a stock Ruby, counted with --exits exact.
class ExitsTest < TracingTest
  WORKLOAD = Rigs.workload("known_exits.rb")
  LINE = File.readlines(WORKLOAD).index { |line| line.include?("# the site") } + 1
  SITE = { "insn" => "opt_plus", "method" => "Cart#total", "path" => WORKLOAD, "line" => LINE,
           "count" => 100_000 }.freeze
  EXACT = %w[--exits exact].freeze

  def test_a_ruby_that_a_shells_line_names_is_counted_from_its_start
    line = "cd / && #{any_ruby} --disable-gems --yjit -e 1; true"
    process = record("--exits", "exact", "--", "sh", "-c", line).process

    assert_equal [true, true], [process["stats_at_exit"], process.dig("exits", "exact")]
  end

  def assert_known_exits(process)
    exits = process.fetch("exits")
    sites = exits["sites"].select { _1["method"] == "Cart#total" }

    assert_equal([SITE], sites.map { _1.slice(*SITE.keys) })
    assert exits["exact"], exits.inspect
    assert_equal exits["sites"].sum { _1["count"] }, exits["total"]
  end

  [*Rubies::YJIT, *Rubies::STRIPPED, "static"].each do |ruby|
    define_method("test_exits_are_exact_from_the_first_instruction_on_#{ruby}") do
      assert_known_exits record(EXACT, "--", Rubies.path(ruby), "--yjit", WORKLOAD).process
    end

    define_method("test_exits_are_exact_when_attached_mid_run_on_#{ruby}") do
      process = start(Rubies.path(ruby), "--yjit", WORKLOAD, "pause", "loop")
      process.hear

      assert_known_exits recording(EXACT, "-p", process.pid) { process.finish }.process
    end
  end

  def test_a_fork_has_its_own_exits
    parent, child = record(EXACT, "--", any_ruby, "--yjit", WORKLOAD, "fork").processes

    assert_known_exits child
    assert_operator parent.dig("exits", "total"), :<, 100
  end

  def test_exit_stacks_have_the_callers
    frames, count = record(EXACT, "--", any_ruby, "--yjit", WORKLOAD).commonest_exit

    assert_equal 100_000, count
    assert_equal ["<main>", "Range#each [c function]", "block in <main>", "Cart#total",
                  "[opt_plus]"], frames
  end

  def test_a_jit_that_is_turned_on_after_boot_is_counted
    late = script("RubyVM::YJIT.enable\nload #{WORKLOAD.dump}\n")

    assert_known_exits record(EXACT, "--", any_ruby, late).process
  end

  # Stopping rbloupe keeps it from seeing the new binary until the JIT is running.
  def test_exits_are_not_exact_when_the_jit_ran_before_the_binary_was_known
    shell = start("sh", "-c", 'read -r go && exec "$@"', "sh", any_ruby, "--yjit", WORKLOAD,
                  "pause")
    result = recording(EXACT, "--subprocesses", "-p", shell.pid) do |tracer|
      Process.kill("STOP", tracer)
      shell.say
      shell.hear
      Process.kill("CONT", tracer)
      wait_until_attached(tracer, shell.pid)
      shell.finish
    end
    exits = result.process.fetch("exits")

    assert_equal [false, nil], exits.values_at("exact", "total")
    assert_operator exits["at_least"], :>=, 100_000
    assert_operator exits["counted_from_s"], :>, 0
  end

  def test_without_probes_or_a_jit_the_count_is_null_with_the_reason
    off = record("--exits", "off", "--", any_ruby, "--yjit", WORKLOAD).process
    no_jit = record(EXACT, "--", any_ruby, "-e", "1").process
    old = record(EXACT, "--", Rubies.path("debian12"), "--yjit", "-e", "1").process

    assert_equal [nil] * 3, [off, no_jit, old].map { _1.fetch("exits") }
    assert_match(/--exits off/, off["exits_reason"])
    assert_match(/JIT/, no_jit["exits_reason"])
    assert_match(/not supported/, old["exits_reason"])
  end
end
