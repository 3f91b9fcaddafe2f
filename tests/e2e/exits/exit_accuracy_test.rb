# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/tracing"

# The probes' counts against the VM's own counters, in the same process. VERBOSE=1 prints both.
class ExitAccuracyTest < TracingTest
  EXACT = %w[--exits exact].freeze
  YJIT_STATS = %w[--yjit --yjit-stats=quiet].freeze
  ZJIT_STATS = %w[--zjit --zjit-stats-quiet].freeze
  # Each changes the code that leaves, in which the probes look for the kind of return.
  MODES = [YJIT_STATS, %w[--yjit], %w[--yjit --yjit-perf=fp]].freeze
  LINTED = "shellwords.rb"
  RESCUES = Rigs.workload("rescues.rb")
  NOT_INSTRUCTIONS = %w[exit_from_branch_stub].freeze
  BUILDS = [*Rubies::YJIT, *Rubies::BUILT].freeze
  # RDoc and RuboCop need libyaml, of which there is none for musl.
  GLIBC_BUILDS = BUILDS.grep_v(/musl/).freeze

  def by_instruction(counters)
    counters.select { |key, _| key.start_with?("exit_") }.except(*NOT_INSTRUCTIONS)
            .transform_keys { _1.delete_prefix("exit_") }
  end

  # Pairs of the VM's count and the probes', by instruction.
  def pairs(counters, sites)
    pairs = by_instruction(counters).transform_values { [_1, 0] }
    sites.each { |site| (pairs[site["insn"]] ||= [0, 0])[1] += site["count"] }
    pairs
  end

  def assert_agrees(process, counters = process.fetch("stats"))
    exits = process.fetch("exits")
    pairs = pairs(counters, exits["sites"])
    total = pairs.values.sum(&:first)
    stubs = counters.fetch("exit_from_branch_stub")
    largest = pairs.values.map { |expected, counted| (expected - counted).abs }.max
    show(exits, side_exits: total, stub_exits: stubs, largest_difference: largest)

    assert exits["exact"], exits["reason"]
    assert_operator total, :>, 50, "the workload has too few exits to prove anything"
    pairs.each { |insn, (expected, counted)| assert_equal expected, counted, insn }
    assert_equal stubs, exits.dig("other_returns", "stub_exit"), "stub exits"
  end

  def assert_zjit_agrees(*arguments, ruby: Rubies.path("4.0.6"))
    last = script("at_exit { puts JSON.generate(RubyVM::ZJIT.stats) }\n")
    result = record(EXACT, "--", ruby, ZJIT_STATS, "-rjson", "-r", last, arguments)
    counters = JSON.parse(result.stdout.lines.last)
    exits = result.process.fetch("exits")
    expected = counters.fetch("side_exit_count")
    show(exits, side_exits: expected)

    assert exits["exact"], exits["reason"]
    assert_operator expected, :>, 50
    assert_equal expected, exits.fetch("total"), "side exits"
    counters
  end

  def show(exits, **expected)
    counted = exits.values_at("total", "other_returns")
    warn "#{name}: probes #{counted}, VM #{expected}" if ENV["VERBOSE"]
  end

  def rdoc_arguments
    code = 'require "rdoc/rdoc"; RDoc::RDoc.new.document(["-q", "-o", ARGV[0], ' \
           'File.join(RbConfig::CONFIG["rubylibdir"], "time.rb")])'
    ["-W0", "-e", code, File.join(dir, "doc")]
  end

  def rdoc(ruby, *flags) = record(EXACT, "--", Rubies.path(ruby), flags, rdoc_arguments).process

  def rubocop(ruby)
    command = Apps.rubocop(ruby: ruby, flags: YJIT_STATS, files: [LINTED])
    record(EXACT, "--", command).process
  end

  def bare(ruby) = [Rubies.path(ruby), "--disable-gems"]

  def exact_exits(*command)
    record(EXACT, "--", command).process.fetch("exits").tap { assert _1["exact"], _1["reason"] }
  end

  GLIBC_BUILDS.each do |ruby|
    define_method("test_rdoc_agrees_on_#{ruby}") { assert_agrees rdoc(ruby, YJIT_STATS) }

    define_method("test_rubocop_agrees_on_#{ruby}") { assert_agrees rubocop(ruby) }

    define_method("test_a_process_out_of_code_memory_agrees_on_#{ruby}") do
      process = rdoc(ruby, YJIT_STATS, "--yjit-exec-mem-size=1", "--yjit-call-threshold=2")

      assert_operator process.dig("stats", "exit_from_branch_stub"), :>, 100
      assert_agrees process
    end
  end

  def rescues_that_agree(*ruby)
    result = record(EXACT, "--", ruby, YJIT_STATS, RESCUES)

    assert_agrees result.process
    assert_agrees result.process, JSON.parse(result.stdout)
    assert_operator result.process.dig("exits", "other_returns", "exception_return"), :>, 1000
    result.process.fetch("exits")
  end

  [*BUILDS, "3.4.8-stripped", "static"].each do |ruby|
    define_method("test_rescues_agree_on_#{ruby}") { rescues_that_agree(Rubies.path(ruby)) }
  end

  # A collection can leave an interrupt pending, and so cause an exit that another run lacks.
  def without_gc(ruby) = [Rubies.path(ruby), "-r", script("GC.disable\n")]

  BUILDS.each do |ruby|
    define_method("test_rescues_agree_and_are_the_same_without_the_flag_on_#{ruby}") do
      with = rescues_that_agree(without_gc(ruby))

      (MODES - [YJIT_STATS]).map { exact_exits(without_gc(ruby), _1, RESCUES) }.each do |without|
        assert_equal with.fetch("total"), without.fetch("total"), "side exits"
        assert_equal with.fetch("other_returns"), without.fetch("other_returns")
      end
    end
  end

  # With code memory full, it meets a branch and an entry that were never compiled, and overflows.
  FULL = <<~RUBY
    def branch(taken) = taken ? 1 : 2
    def entry(first = 1) = first
    def double(number) = number + number
    turn = 0
    (branch(true); entry; double(1)) while (turn += 1) <= 100
    filler = "def fill(a) = (\#{"a = a.itself; " * 500}); \#{"fill(1); " * 31}"
    size = nil
    eval(filler) until size == (size = RubyVM::YJIT.runtime_stats[:inline_code_size])
    turn = 0
    (branch(false); double(2**61); entry(2); double(2**61)) while (turn += 1) <= 1000
  RUBY

  BUILDS.each do |ruby|
    define_method("test_stub_exits_are_no_side_exits_without_the_flag_on_#{ruby}") do
      MODES.each do |flags|
        exits = exact_exits(bare(ruby), flags, "--yjit-exec-mem-size=1", script(FULL))
        sites = exits.fetch("sites").reject { _1["method"] == "Object#fill" }

        assert_equal [["Object#double", 2000]], sites.map { _1.values_at("method", "count") }, flags
        assert_includes 2000..2100, exits.dig("other_returns", "stub_exit"), flags
      end
    end
  end

  # YJIT compiles the constant before its first read, and then fails to replace that code. The
  # counters that --yjit-stats adds to the code hide the fault.
  LATE_CONSTANT = <<~RUBY
    LIMIT = 2
    def over?(number) = number > LIMIT
    def check(number) = number >= 100 && over?(number)
    turn = 0
    check(turn) while (turn += 1) <= 1100
  RUBY

  ["3.4.8", "4.0.6", Rubies::DEBIAN_3_4].each do |ruby|
    define_method("test_exits_that_only_happen_without_the_flag_count_on_#{ruby}") do
      sites = exact_exits(bare(ruby), "--yjit", script(LATE_CONSTANT)).fetch("sites")

      assert_equal([["opt_getconstant_path", 1000]], sites.map { _1.values_at("insn", "count") })
    end
  end

  # Each of these instructions has its own call of JIT code. The callers stay below the threshold.
  CALLERS = <<~RUBY
    class Base
      def add(number) = number + number # exits
    end
    class Caller < Base
      def plain(number) = Base.new.add(number)
      def with_block(number) = Base.new.add(number) { nil }
      def forwarded(...) = Base.new.add(...)
      def add(number) = super
    end
    class Forwarder < Base
      def add(...) = super(...)
    end
    100.times { Base.new.add(1) }
    20.times do
      %i[plain with_block forwarded add].each { Caller.new.send(_1, 2**61) }
      Forwarder.new.add(2**61)
    end
  RUBY

  BUILDS.each do |ruby|
    define_method("test_no_exit_is_missed_after_any_kind_of_call_on_#{ruby}") do
      sites = exact_exits(bare(ruby), "--yjit", script(CALLERS)).fetch("sites")

      assert_equal(100, sites.select { _1["method"] == "Base#add" }.sum { _1["count"] })
    end
  end

  # A C method that compiled code has called turns a c_return hook on, 30 times.
  TRACED = <<~RUBY
    class Hooking
      def to_s = ($hook&.enable; "")
    end
    OBJECT = Hooking.new
    def convert = String(OBJECT)
    30.times do
      $hook = nil
      100.times { convert }
      $hook = TracePoint.new(:c_return) { nil }
      convert
      $hook.disable
    end
  RUBY

  BUILDS.each do |ruby|
    define_method("test_a_traced_return_of_a_c_method_is_outside_the_total_on_#{ruby}") do
      runs = MODES.map { record(EXACT, "--", bare(ruby), _1, script(TRACED)).process }
      expected = runs.first.fetch("stats").values_at("side_exits_total", "traced_cfunc_return")

      assert_operator expected.last, :>, 0
      runs.map { _1.fetch("exits") }.each do |exits|
        assert_equal expected, [exits["total"], exits.dig("other_returns", "unclassified")]
      end
    end
  end

  slow_test
  def test_the_forked_workers_of_rails_agree
    workers = nil
    result = recording(EXACT, "--subprocesses", "-p", Process.pid) do
      Apps.rails(flags: YJIT_STATS) do |shop|
        workers = shop.workers
        shop.load(requests: 300, seconds: 30)
      end
    end

    workers.map { result.process(_1) }.each { assert_agrees _1, _1.fetch("stats_change") }
  end

  needs_conda
  def test_zjit_agrees_on_rdoc = assert_zjit_agrees(rdoc_arguments)

  needs_conda
  def test_zjit_agrees_on_rescues = assert_zjit_agrees(RESCUES)

  needs_conda
  def test_zjit_agrees_on_rubocop
    assert_zjit_agrees("-W0", Rigs.workload("lint.rb"), LINTED, ruby: Apps.with_gems("4.0.6"))
  end

  needs_conda
  def test_zjit_agrees_out_of_code_memory
    counters = assert_zjit_agrees("--zjit-mem-size=1", rdoc_arguments)

    assert_operator counters.fetch("compile_error_out_of_memory"), :>, 0
  end
end
