# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/tracing"

# record --compiles, against the VM's own counters and disassembly.
class CompilesTest < TracingTest
  WORKLOAD = Rigs.workload("compiles.rb")
  BUILDS = [*(Rubies::YJIT + Rubies::STRIPPED + Rubies::BUILT + ["static"]).map { [_1, "--yjit"] },
            %w[4.0.6 --zjit], %w[4.0.6-stripped --zjit]].freeze
  RDOC = 'require "rdoc"; require "rdoc/markdown"; ' \
         'text = "# A\n\n* b *c* `d`\n\n[e](f) and **g**\n" * 30; RDoc::Markdown.parse(text)'

  def compiling(filter, *words, **options)
    record("--exits", "off", "--compiles", filter, *words, **options)
  end

  def shop(filter, *arguments, ruby: any_ruby, jit: "--yjit")
    compiling(filter, "--", ruby, jit, WORKLOAD, *arguments)
  end

  def records_of(process) = process.dig("compiles", "records")

  def named(records, name) = records.select { _1["method"] == "Shop::Cart##{name}" }

  def line_of(text) = File.readlines(WORKLOAD).index { _1.include?(text) } + 1

  def listing(result, record) = result.json["listings"].fetch(record["listing"])["instructions"]

  def assert_true_listings(result, records)
    JSON.parse(result.stdout).each do |name, expected|
      refute_empty named(records, name)
      named(records, name).each do |record|
        assert_equal(expected, listing(result, record).map { _1.first(2) })
        assert_includes expected.map(&:first), record["position"]
        assert_equal %w[Shop::Cart compiled], record.values_at("self", "outcome")
      end
    end
  end

  def assert_sums(process, *counters)
    records = records_of(process)
    stats = process["stats"]
    time = records.sum { _1["counters"].fetch("compile_time_ns", 0) }
    time += process.dig("compiles", "futile_ns")

    assert process.dig("compiles", "exact")
    counters.each do |name|
      assert_equal stats.fetch(name), records.sum { _1["counters"].fetch(name, 0) }, name
    end
    assert_equal stats["compile_time_ns"], time
  end

  BUILDS.each do |name, jit|
    define_method("test_inputs_results_and_invalidation_on_#{name}_#{jit.delete("-")}") do
      result = shop("*", ruby: Rubies.path(name), jit: jit)
      records = records_of(result.process)
      invalid = records.select { _1["invalidated"] && _1["method"].start_with?("Shop::") }

      assert_true_listings(result, records)
      assert_sums(result.process, "compiled_iseq_count",
                  *("compiled_block_count" if jit == "--yjit"))
      assert_equal([%w[Shop::Cart#taxed method]],
                   invalid.map { [_1["method"], _1.dig("invalidated", "kind")] }.uniq)
      assert_equal(["tax"], invalid.map { _1["call"] }.uniq) if jit == "--yjit"
      assert_operator named(records, "price").sum { _1["inline_bytes"] }, :>, 100
    end
  end

  def test_a_lazy_branch_has_its_position_operands_and_callers
    records = records_of(shop("Shop::*").process)
    plus = named(records, "taxed").find { _1["insn"] == "opt_plus" }

    assert_equal ["branch", line_of("def taxed"), "Float", "Integer"],
                 plus.values_at("trigger", "line", "receiver", "argument")
    assert_equal ["Object#shop - #{WORKLOAD}:#{line_of("def shop")}",
                  "block in <main> - #{WORKLOAD}:#{line_of("100.times")}"], plus["callers"].first(2)
    assert_includes records.map { _1["trigger"] }, "entry_stub"
  end

  def test_literals_are_kept_by_class_only
    result = shop("Shop::*")
    rbloupe("convert", result.path, text = File.join(dir, "all.jsonl"))
    operands = result.json["listings"].flat_map { _1["instructions"] }.map { _1.drop(1) }

    assert_empty [%w[putobject String], %w[putobject Integer], %w[duparray Array],
                  %w[opt_getconstant_path Shop::RATE], ["send", "sum(0), {...}"]] - operands
    refute_match(/hunter2|\b987654\b|\b31337\b/, File.readlines(text).grep(/"string"/).join)
  end

  def test_the_filter_picks_by_method_and_path_and_excludes
    methods = ->(filter) { records_of(shop(filter).process).map { _1["method"] }.uniq.sort }

    assert_equal ["Shop::Cart#[]", "Shop::Cart#total", "block in Shop::Cart#total"],
                 methods.call("Shop::Cart#total, *#[]")
    assert_equal ["Object#shop", "block in <main>"],
                 methods.call("workloads/compiles.rb,~Shop::*,~*levels*")
  end

  def test_a_fork_invalidates_what_its_parent_compiled
    parent, child = shop("Shop::*", "fork").processes
    pids = records_of(parent).filter_map { _1.dig("invalidated", "pid") }

    assert_equal [child["pid"]], pids.uniq
  end

  def test_a_tracepoint_invalidates_all_code
    records = records_of(shop("Shop::*", "trace").process).select { _1["inline_bytes"].positive? }

    assert_equal %w[method tracepoint], records.map { _1.dig("invalidated", "kind") }.uniq.sort
  end

  slow_test
  def test_rubocops_records_add_up_to_the_vms_counters_and_code_sizes
    process = compiling("*", "--", Apps.rubocop(files: %w[shellwords.rb])).process
    records = records_of(process)

    assert_operator records.size, :>, 10_000
    assert_sums(process, "compiled_iseq_count", "compiled_block_count")
    inline, outlined = %w[inline_bytes outlined_bytes].map { |key| records.map { _1[key] } }
    stats = process["stats"]

    # The rest is the trampolines, and the stubs that invalidations add.
    assert_in_epsilon stats["inline_code_size"], inline.sum, 0.02
    # The VM's own outlined_code_size drops by each page that is filled to its last byte.
    assert_includes stats["outlined_code_size"]..(stats["code_region_size"] / 2), outlined.sum
    assert_operator outlined.min, :>=, -16
  end

  { "3.4.8" => %w[--yjit-exec-mem-size=1 --yjit-call-threshold=1],
    Rubies::DEBIAN_3_4 => %w[--yjit-exec-mem-size=1 --yjit-call-threshold=1],
    "4.0.6" => %w[--zjit-mem-size=1 --zjit-call-threshold=2] }.each do |name, flags|
    define_method("test_without_code_memory_some_fail_and_stubs_are_only_counted_on_#{name}") do
      process = compiling("*", "--", Rubies.path(name), *flags, "-e", RDOC).process

      assert_sums(process, "compiled_iseq_count")
      assert_equal %w[compiled failed], records_of(process).map { _1["outcome"] }.uniq.sort
      assert_operator process.dig("compiles", "futile_stubs"), :>, 0
    end
  end

  # ZJIT panics if it must compile a method whose stack is too large for it.
  needs_conda
  def test_a_crash_in_the_compiler_leaves_its_compilation_unfinished
    code = "Process.setrlimit(:CORE, 0); def doomed = [#{"self, " * 200}]; " \
           "RubyVM::ZJIT.assert_compiles; i = 0; doomed while (i += 1) < 100"
    result = compiling("*", "--", Rubies.path("4.0.6"), "--zjit", "-e", code, status: 134)

    assert_equal %w[Object#doomed unfinished],
                 records_of(result.process).last.values_at("method", "outcome")
    assert_match(/Object#doomed.*\n.*\n +unfinished/,
                 rbloupe("replay", "--verbose", result.path).first)
    assert_equal [true, records_of(result.process).last["id"]],
                 result.process["crash"].values_at("in_compiler", "compilation")
    assert_match(/in the JIT compiler \(compilation #\d+, of Object#doomed\)/,
                 result.report.gsub(/\s+/, " "))
  end

  def test_perf_events_are_counted_in_each_compilation
    result = compiling("Shop::*", "--event-names", "task-clock, faults", "--", any_ruby, "--yjit",
                       WORKLOAD)
    events = records_of(result.process).filter_map { _1["events"] }

    assert_equal [%w[task-clock faults]], events.map(&:keys).uniq
    assert(events.all? { _1["task-clock"].positive? })
    faults = events.sum { _1["faults"] }

    assert_includes 1..(result.process.dig("stats", "code_region_size") / 100), faults
  end

  def test_an_event_is_counted_or_refused_with_those_that_the_machine_has
    path = File.join(dir, "events.rbl")
    options = %w[--compiles Shop::* --event-names PAPI_TOT_INS --format compiles -o - --raw-file]
    text, errors, status = rbloupe("record", options, path, "--", any_ruby, "--yjit", WORKLOAD)

    if status.success?
      assert_match(/PAPI_TOT_INS=[1-9]/, text)
    else
      assert_match(/cannot count PAPI_TOT_INS\n +It has: .*task-clock, page-faults/, errors)
      refute_path_exists path
    end
  end

  def test_mistakes_in_the_options_name_their_cause
    { %w[--compiles ,] => /filter is empty/, %w[--compiles ~] => /needs a glob/,
      %w[--event-names cycles] => /needs --compiles/, %w[--format compiles] => /needs --compiles/,
      %w[--compiles * --event-names cycels] => /Did you mean cycles/ }.each do |words, message|
      _, errors, status = rbloupe("record", words, "--", "true", chdir: dir)

      assert_equal 2, status.exitstatus
      assert_match message, errors
    end
  end

  def test_a_ruby_that_cannot_be_recorded_says_why
    process = compiling("*", "--", Rubies.path("debian12"), "--yjit", "-e", "sleep 0.1").process

    assert_nil process["compiles"]
    assert_match(/not supported before Ruby 3.3/, process["compiles_reason"])
  end

  def test_the_report_has_methods_then_time_order_then_instructions
    text = shop("Shop::Cart#taxed").report("--format", "compiles")

    assert_match(/^By Method\n.*\n +[\d.]+ ms .* Shop::Cart#taxed /, text)
    assert_match(/^In Time Order\n.*invalidated at .*: method\n.*^Instructions\n.* tax\(0\)$/m,
                 text)
  end
end
