# frozen_string_literal: true

require_relative "../support/tracing"

# The classes and advice at exit sites, and the calls that go through dynamic dispatch.
class ExitCausesTest < TracingTest
  EXITS = Rigs.workload("causes/exits.rb")
  CALLS = Rigs.workload("causes/calls.rb")

  # The classes at each site of the workload, and the cause.
  CAUSES = {
    "overflow" => [%w[Integer Integer], "overflow"],
    "index" => [%w[Array Range], "operand_type"],
    "singleton" => [["Array", "Position (singleton)"], "operand_type"],
    "splat" => [%w[Parcel], "arguments"],
    "splat_with_block" => [%w[Parcel], "arguments"],
    "unpack" => [%w[Array], "unsupported"],
    "Parcel#relabel" => [%w[Parcel], "frozen"],
    "once" => [nil, "unsupported"],
    "reassign" => [nil, "unsupported"]
  }.freeze
  RECEIVERS = {
    "nil" => "NilClass", "yes" => "TrueClass", "no" => "FalseClass", "symbol" => "Symbol",
    "bignum" => "Integer (Bignum)", "float" => "Float", "string" => "String",
    "class" => "#<Class:Parcel>", "module" => "#<Class:Sites>",
    "anonymous" => "anonymous subclass of Parcel",
    "anonymous_class" => "#<Class:anonymous subclass of Parcel>"
  }.freeze
  # The name that each dynamic site calls, and its receivers.
  DYNAMIC = {
    "megamorphic" => ["area", /\AShape\d\z/], "operator" => ["+", /\AShape\d\z/],
    "sent" => ["__send__", /\AShape\d\z/], "missing" => ["anything", /\AGhost\z/],
    "singleton" => ["area", /\APlain \(singleton\)\z/], "converted" => ["area", /\APlain\z/],
    "parent" => ["super", /\AHeir\z/], "defined" => ["made", /\APlain \(singleton\)\z/]
  }.freeze

  def record_exits(ruby, jit) = record("--exits", "exact", "--", Rubies.path(ruby), jit, EXITS)

  def record_calls(ruby, *flags)
    record("--exits", "off", "--rate", 2000, "--", Rubies.path(ruby), *flags, CALLS)
  end

  # The busiest exit site of each method of Sites.
  def exit_sites(result)
    result.process.dig("exits", "sites").reverse.to_h { [_1["method"].delete_prefix("Sites."), _1] }
  end

  def classes(site) = site.fetch("operands").to_h { [_1["classes"], _1["count"]] }

  def dynamic_sites(result)
    sites = result.process.fetch("dynamic_dispatch").select { _1["method"] =~ /\A(Calls|Heir)\b/ }
    sites.to_h { [_1["method"].delete_prefix("Calls.").sub("Heir#area", "parent"), _1] }
  end

  def assert_causes(sites)
    CAUSES.each do |name, (seen, cause)|
      site = sites.fetch(name)

      assert_equal seen ? { seen => site["count"] } : {}, classes(site), name
      assert_equal cause, site["cause"], name
    end
    RECEIVERS.each { |name, seen| assert_equal [[seen]], classes(sites["kind_of_#{name}"]).keys }
    assert_equal "overflow", sites.dig("shift", "cause")
    assert_operator sites.dig("steady", "count").to_i, :<, 10
  end

  def assert_classes_are_right_and_bounded(sites)
    moved, crowd = sites.values_at("moved", "crowd").map { classes(_1) }

    assert_equal((1..12).to_h { [["Array", "Short#{_1}"], _1] }, moved)
    assert_equal 500, crowd.values.sum
    assert_operator crowd.fetch(["(other classes)"]), :>, 400
  end

  def assert_dynamic(site, name)
    call, receiver = DYNAMIC.fetch(name)
    text = name == "parent" ? "super(" : "def #{name}("
    line = File.readlines(CALLS).index { _1.include?(text) } + 1

    assert_equal [call, CALLS, line], site.values_at("call", "path", "line")
    site["receivers"].each { assert_match receiver, _1["class"] }
    assert_equal(site["samples"], site["receivers"].sum { _1["samples"] })
  end

  [*Rubies::YJIT, *Rubies::STRIPPED, Rubies::DEBIAN_3_4].each do |ruby|
    define_method("test_sites_show_classes_and_advice_on_#{ruby}") do
      sites = exit_sites(record_exits(ruby, "--yjit"))

      assert_causes sites
      assert_classes_are_right_and_bounded sites
    end

    define_method("test_dynamic_sites_are_those_that_the_vm_counts_on_#{ruby}") do
      result = record_calls(ruby, "--yjit", "--yjit-stats=quiet")
      counted = JSON.parse(result.stdout).select { |_, rate| rate.positive? }.keys
      sites = dynamic_sites(result)

      assert_equal counted.sort, sites.keys.sort
      assert_equal DYNAMIC.keys.sort, sites.keys.sort
      sites.each { |name, site| assert_dynamic site, name }
    end
  end

  needs_conda
  def test_zjit_has_classes_and_its_own_advice
    waiting = script("puts; $stdout.flush; gets; load #{EXITS.dump}")
    ruby = start(Rubies.path("4.0.6"), "--zjit", waiting)
    ruby.hear
    sites = exit_sites(recording("--exits", "exact", "-p", ruby.pid) { ruby.finish })

    assert_equal [%w[Integer Integer]], classes(sites["overflow"]).keys
    assert_match(/ZJIT/, sites.dig("index", "advice"))
    assert_classes_are_right_and_bounded sites
  end

  needs_conda
  def test_zjit_dispatches_a_polymorphic_call_dynamically
    sites = dynamic_sites(record_calls("4.0.6", "--zjit"))

    assert_dynamic sites.fetch("megamorphic"), "megamorphic"
    assert_includes sites.keys, "polymorphic"
    assert_empty sites.keys & %w[monomorphic hashed defaulted splatted from_c matched]
  end

  def test_interpreted_callers_are_not_reported
    never_compiled = record_calls(Rubies.usual, "--yjit-call-threshold=1000000000").process

    assert_empty never_compiled.fetch("dynamic_dispatch")
    assert_nil record_calls(Rubies.usual).process.fetch("dynamic_dispatch")
  end

  def test_a_tracepoint_is_named_and_its_hook_is_no_dynamic_call
    traced = script(<<~RUBY)
      def work = 1
      def hook(_) = (count = 0; count += 1 while count < 300)
      def run
        work
      end
      TracePoint.new(:line, &method(:hook)).enable(target: method(:run))
      20_000.times { run }
    RUBY
    process = record("--exits", "exact", "--rate", 2000, "--", any_ruby, "--yjit", traced).process

    assert_match(/TracePoint/, process.dig("exits", "sites", 0, "advice"))
    assert_empty(process["dynamic_dispatch"].select { _1["path"] == traced })
  end

  def test_the_reports_show_causes_and_the_recording_holds_no_value
    result = record_exits(Rubies.usual, "--yjit")
    rbloupe("convert", result.path, events = File.join(dir, "events.jsonl"))

    assert_match(/Operands: Array \(100%\)\n +Advice: The JIT cannot compile a multiple/,
                 result.report("--format", "exits"))
    assert_match(/At the first site:\n +Cause: /, result.report)
    assert_includes File.read(events), "Integer (Bignum)"
    refute_match(/secret|#{2**70}|#{(2**62) - 1}/, File.read(events))
  end
end
