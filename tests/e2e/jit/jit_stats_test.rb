# frozen_string_literal: true

require "yaml"
require_relative "../support/tracing"

# The JIT's counters, against what the same process says of itself.
class JitStatsTest < TracingTest
  YJIT_BUILDS = [*Rubies::YJIT, *Rubies::STRIPPED, *Rubies::OTHER_PATCHES, *Rubies::BUILT,
                 "static"].freeze
  ZJIT_BUILDS = %w[4.0.6 4.0.6-stripped 4.0.2].freeze

  # A clock, a marker, and tables by method name.
  NOT_READ = /\A(yjit_active_ns|all_stats|(cfunc|iseq)_calls|(ccall|not_\w+_cfuncs)_.*)\z/
  # Ruby runs a few more instructions after it has answered.
  STILL_MOVING = /\A((vm|total)_insns?_count|ratio_in_.jit)\z/
  # Ruby 3.3 keeps these without the flag, and shows them only with it.
  UNSHOWN = /\A(invalidat(e_\w+|ion_count)|compilation_failure)\z/
  # A VM that ends in order makes a SystemExit, and frees code.
  MOVED_BY_EXIT = /\A(live_iseq_count|object_shape_count|.jit_alloc_\w+|total_mem_bytes)\z/
  # While Ruby 3.3 answers, YJIT holds a copy of the name of one of its source files.
  SOURCE_NAME_BYTES = 64
  OUR_OWN = %w[out_of_code_memory invalidation_ratio compile_time_ms side_exits_total total_exits
               top_exit_reasons sampled_ratio_in_jit].freeze

  YJIT_BUILDS.product(%w[--yjit --yjit-stats=quiet]).each do |ruby, flag|
    define_method("test_yjit_counters_equal_runtime_stats_on_#{ruby}_with_#{flag}") do
      stats = assert_same_stats(run_to_end(ruby, flag, "exit!"))

      assert_equal 0, stats.fetch("out_of_code_memory")
    end
  end

  ZJIT_BUILDS.product(%w[--zjit --zjit-stats-quiet]).each do |ruby, flag|
    define_method("test_zjit_counters_equal_its_stats_on_#{ruby}_with_#{flag}") do
      assert_same_stats(run_to_end(ruby, flag, "exit!"))
    end
  end

  { "3.3.6" => "--yjit", "3.4.8" => "--yjit-stats=quiet", "4.0.6" => "--zjit",
    Rubies::DEBIAN_3_4 => "--yjit-stats=quiet" }.each do |ruby, flag|
    %w[exit kill fork exec].each do |ending|
      define_method("test_counters_are_read_at_#{ending}_on_#{ruby}") do
        recording = run_to_end(ruby, flag, ending)

        assert_same_stats(recording, except: ending == "exit" ? MOVED_BY_EXIT : nil)
        assert recording.process(answer.first).fetch("stats_at_exit")
      end
    end

    define_method("test_counters_of_a_live_process_on_#{ruby}") do
      process = start_workload(ruby, flag, "wait")
      recording = recording("--exits", "off", "-p", process.pid) { nil }

      assert_same_stats(recording)
      refute recording.process.fetch("stats_at_exit")
      assert_equal [0], recording.process.fetch("stats_change").values.uniq
    end
  end

  [*Rubies::YJIT, Rubies::DEBIAN_3_4].each do |ruby|
    define_method("test_a_jit_that_is_turned_on_later_counts_from_zero_on_#{ruby}") do
      process = start_workload(ruby, [], "enable")
      recording = recording("--exits", "off", "-p", process.pid) { process.finish }
      stats = assert_same_stats(recording)
      changes = recording.process(answer.first).fetch("stats_change")

      assert_equal stats.fetch("compiled_block_count"), changes.fetch("compiled_block_count")
      assert_nil changes.fetch("live_iseq_count")
    end
  end

  [%w[3.3.6 --yjit-exec-mem-size=1], %w[static --yjit-exec-mem-size=1],
   %w[3.4.8-stripped --yjit-mem-size=2], %w[3.4.1 --yjit-exec-mem-size=1],
   %w[4.0.6 --yjit-mem-size=2], %w[4.0.2 --yjit-exec-mem-size=1],
   *Rubies::BUILT.product(%w[--yjit-exec-mem-size=1])].each do |ruby, flag|
    define_method("test_warns_of_a_process_that_is_out_of_code_memory_on_#{ruby}") do
      recording = run_to_end(ruby, flag, "fill")
      stats = assert_same_stats(recording)

      assert_operator stats.fetch("compilation_failure"), :>, 0
      assert_equal 1, stats.fetch("out_of_code_memory")
      assert_includes recording.report("--format", "exits"), "YJIT has run out of code memory"
      assert_includes recording.report, "YJIT has run out of code memory"
    end
  end

  def test_side_exit_count_has_the_stub_exits_in_it_on_ruby33
    recording = run_to_end(ruby33, %w[--yjit-exec-mem-size=1 --yjit-stats=quiet], "fill")
    stats = assert_same_stats(recording, except: /_in_yjit\z/)

    assert_operator stats.fetch("exit_from_branch_stub"), :>, 0
    assert_equal stats["side_exit_count"] - stats["exit_from_branch_stub"],
                 stats["side_exits_total"]
  end

  # Each fork compiles one method and ends at once. Every process prints its pid and two counts.
  SHORT_FORKS = <<~RUBY
    def count = RubyVM::YJIT.runtime_stats[:compiled_iseq_count]
    20.times { |n| eval("def m\#{n} = 1") }
    17.times { |n| send("m\#{n}") }
    2.times { count }
    n = 16
    while (n += 1) < 20
      before = count
      next Process.wait if fork
      send("m\#{n}")
      $stdout.syswrite("\#{$$} \#{before} \#{count}\\n")
      exit!(0)
    end
    $stdout.syswrite("\#{$$} 0 \#{count}\\n")
    exit!(0)
  RUBY

  def test_a_short_fork_counts_from_the_fork_and_sums_have_its_inheritance_once
    recording = record(%w[--exits off --], any_ruby, %w[--disable-gems --yjit-call-threshold=1],
                       script(SHORT_FORKS))
    lines = recording.stdout.lines.map { _1.split.map(&:to_i) }
    own = lines.to_h { |pid, before, after| [pid, after - before] }
    read = recording.processes.to_h { [_1["pid"], _1.dig("stats_change", "compiled_iseq_count")] }

    assert_equal [1, 1, 1], own.values.first(3)
    assert_equal own, read
    assert_match(/compiled_iseq_count +#{own.values.sum}\b/,
                 recording.report(*%w[--format exits --group-by none]))
  end

  def test_the_fork_of_a_fork_that_only_spawned_does_not_count_its_inheritance
    recording = record(%w[--exits off --], any_ruby, %w[--disable-gems --yjit-call-threshold=1 -e],
                       <<~'RUBY')
                         200.times { |n| eval("def m#{n} = 1; m#{n}") }
                         fork { fork { print($$) || sleep(0.2) } && exec("true") }
                       RUBY
    orphan = recording.process(Integer(recording.stdout))

    assert_operator orphan.dig("stats", "compiled_iseq_count"), :>=, 200
    assert_operator orphan.dig("stats_change", "compiled_iseq_count").to_i, :<, 10
  end

  needs_conda
  def test_a_short_process_without_a_jit_is_known_to_have_had_it_off
    recording = record("--", Rubies.path("4.0.6"), "--disable-gems", "-e", "1")

    assert_nil recording.process.fetch("stats")
    assert_includes recording.report("--format", "exits"), "Warning: the JIT is off"
  end

  def test_code_sizes_follow_a_code_gc
    recording = run_to_end(Rubies.usual, %w[--yjit-exec-mem-size=1 --yjit-code-gc], "fill")
    stats = assert_same_stats(recording, except: /\A(freed_\w+|live_page_count)\z/)

    assert_operator stats.fetch("code_gc_count"), :>, 0
    assert_equal 0, stats.fetch("out_of_code_memory")
    assert_includes [nil, answer.last[:freed_page_count]], stats["freed_page_count"]
  end

  def test_ruby33_keeps_its_invalidations_without_the_flag
    kept = run_to_end(ruby33, "--yjit", "exit!").process(answer.first).fetch("stats")

    assert_operator kept.fetch("invalidation_count"), :>, 0
    assert_equal answer_with_flag.slice("invalidate_method_lookup"),
                 kept.slice("invalidate_method_lookup")
  end

  needs_conda
  def test_a_build_that_counts_no_interpreted_instructions_has_no_ratio
    process = run_to_end("4.0.6", "--yjit-stats=quiet", "exit!").process(answer.first)

    assert_nil process.fetch("stats").fetch("ratio_in_yjit")
    assert_match(/does not keep vm_insns_count/, process.dig("stats_reasons", "ratio_in_yjit"))
    assert_in_delta process.dig("time", "jit"), process.dig("stats", "sampled_ratio_in_jit"), 0.1
  end

  def test_the_exits_report_gives_yjit_reasons_by_family
    report = run_to_end(Rubies.usual, "--yjit-stats=quiet", "exit!").report("--format", "exits")
    name, count = answer.last.select { |key, _| key.start_with?("send_") }.max_by(&:last)

    assert_match(/^  send fallbacks.*\n +#{count} +[\d.]+% +#{name}$/, report.delete(","))
  end

  needs_conda
  def test_zjit_has_its_own_figures_and_headings
    recording = run_to_end("4.0.6", "--zjit-stats-quiet", "exit!")
    derived = YAML.safe_load(recording.report("--format", "stats")).dig("processes", 0, "derived")
    own = answer.last

    assert_equal own[:side_exit_count], derived.fetch("side_exits_total")
    assert_equal 500, derived.dig("top_exit_reasons", "fixnum_add_overflow")
    assert_in_delta own[:compile_time_ns] / 1e6, derived.fetch("compile_time_ms")
    assert_match(/^ZJIT Performance Metrics.*fixnum_add_overflow/m,
                 recording.report("--format", "exits"))
    refute_match(/yjit/i, recording.report("--format", "exits") + derived.inspect)
  end

  private

  def ruby33 = Rubies.any("3.3.6", "static")

  def answer_path = File.join(dir, "answer")

  # The pid, and what the process said of itself.
  def answer = Marshal.load(File.binread(answer_path)) # rubocop:disable Security/MarshalLoad

  def command(ruby, flags, ending)
    workload = Rigs.workload("jit_stats.rb")
    [Rubies.path(ruby), "--disable-gems", *flags, workload, answer_path, ending]
  end

  def start_workload(...) = start(command(...)).tap(&:hear)

  def run_to_end(ruby, flags, ending)
    record(%w[--exits off --rate 999 --], command(ruby, flags, ending),
           status: ending == "kill" ? 137 : 0)
  end

  def answer_with_flag
    system(*command(ruby33, "--yjit-stats=quiet", "exit!"), exception: true)
    answer.last.transform_keys(&:to_s)
  end

  # Nothing is missing, nothing differs, and nothing is shown that the process does not keep.
  def assert_same_stats(recording, except: nil)
    pid, own = answer
    own = own.transform_keys(&:to_s).reject { |name, _| NOT_READ.match?(name) }
    stats = recording.process(pid).fetch("stats")
    @ruby = recording.process(pid).fetch("ruby")
    differing = own.reject { |name, value| except&.match?(name) || same?(name, value, stats[name]) }

    assert_operator own.fetch("compiled_iseq_count"), :>=, 20
    assert_empty(differing.to_h { |name, value| [name, { ruby: value, rbloupe: stats[name] }] })
    assert_empty (stats.compact.keys - own.keys - OUR_OWN).grep_v(UNSHOWN)
    stats
  end

  def ruby33? = @ruby.start_with?("3.3")

  def same?(name, own, read)
    return false unless read
    return (own - read).abs <= own * 0.01 if STILL_MOVING.match?(name)
    return (own - read).between?(0, SOURCE_NAME_BYTES) if name == "yjit_alloc_size" && ruby33?

    (own - read).abs < 0.00001
  end
end
