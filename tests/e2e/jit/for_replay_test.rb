# frozen_string_literal: true

require_relative "../support/recompiling"

# `record --for-replay` and `replay --recompile`, against what the real JIT made in the real run.
class ForReplayTest < RecompilingTest
  KINDS = %w[instance_variables_used polymorphic blocks keywords constants failing_guard optional
             steered rescues].map { "Ledger::Book##{_1}" }.freeze
  POLYMORPHIC = "Ledger::Book#polymorphic"
  JITS = { Rubies.usual => "--yjit", "4.0.6" => "--zjit" }.freeze

  [%w[3.4.8 --yjit], %w[4.0.6 --yjit], %w[4.0.6 --zjit], %w[3.4.8-stripped --yjit --disable-gems],
   %w[4.0.6-stripped --zjit-stats-quiet], %w[3.4.1 --yjit-stats=quiet],
   [Rubies::DEBIAN_3_4, "--yjit"]].each do |name, *flags|
    define_method("test_each_kind_of_method_compiles_as_recorded_on_#{name}_#{flags.join}") do
      recording = keep_ledger(ruby: name, flags: flags)
      replayed = again(recording.path, "--compare", "--strict")

      assert_equal [0, ""], [replayed.status, replayed.stderr], replayed.stdout
      assert_equal(["matches"] * KINDS.size, KINDS.map { replayed.verdict(_1) })
      assert_same_bytes recording, replayed, POLYMORPHIC
    end
  end

  def test_it_says_what_it_keeps_and_keeps_no_data
    recording = keep_ledger(filter: "*")
    kept = as_lines(recording)

    assert_match(/--for-replay keeps the bytecode.*no contents of strings/, recording.stderr)
    assert_includes kept, "@balance"
    refute_includes kept, "SECRET"
    # This one is a literal in code that the JIT compiled. The others are only values.
    assert_equal %w[987001], kept.lines.grep(/"ingredient"/).join.scan(/\b987\d{3,}\b/).uniq
    plain = record("--compiles", "*", "--", ruby, "--yjit", Rigs.workload("ledger.rb"))
    refute_includes as_lines(plain), "ingredient"
  end

  def test_only_the_length_of_what_is_spread_is_kept
    recording = keep(<<~RUBY, filter: "*#spread")
      def take(first, _second, _third, _fourth, key: 0) = first
      def spread(list, rest, keys) = take(list, *rest, **keys) && take(list, *rest, &nil)
      40.times { spread([0] * 77, [0] * 3, { key: 1 }) }
    RUBY

    assert_equal %w[3], as_lines(recording).scan(/length\\":(\d+)/).flatten.uniq
    assert_equal 0, again(recording.path, "--compare", "--strict").status
  end

  def test_a_name_in_another_encoding_is_replayed
    source = "# encoding: iso-8859-1\ndef caf\xE9(a) = a + 1\n40.times { caf\xE9(1) }\n"
    replayed = again(keep(source, filter: "*#caf*").path, "--compare")

    assert_equal [0, 1], [replayed.status, replayed.rows.size], replayed.stderr
    assert_match(/\AObject#caf./, replayed.rows.keys.first)
  end

  JITS.each do |name, jit|
    needs_conda if jit == "--zjit"
    define_method("test_one_changed_input_is_a_difference_with_#{jit}") do
      path = edited(keep_ledger(ruby: name, flags: jit)) do |ingredient|
        ingredient["fields"]&.map! { _1.sub("@balance", "@other") }
      end
      replayed = again(path, "--compare")

      assert_equal 3, replayed.status
      assert_equal "differs", replayed.verdict(KINDS.first)
      assert_equal "matches", replayed.verdict("Ledger::Book#price")
      assert_match(/instance_variables_used - .*\n    #\d+, \w+ at \d+: .*bytes \d+, recorded \d+/,
                   replayed.stdout)
      assert_equal 0, again(path).status
    end
  end

  def test_one_method_brings_the_callers_that_compiled_its_start
    recording = keep_ledger(filter: "*#failing_guard")
    replayed = again(recording.path, "--compare", "--strict")

    assert_equal [0, ["Ledger::Book#failing_guard"]], [replayed.status, replayed.rows.keys]
    refute_includes as_lines(recording), "rescue in rescues"
  end

  def test_a_missing_input_gets_a_default_and_a_warning_or_fails
    path = edited(keep_ledger) { :drop if _1["is"] == "class" && _1["name"] == "Ledger::Gift" }
    lenient, strict = [[], ["--strict"]].map { again(path, *_1) }

    assert_equal [0, 1], [lenient.status, strict.status]
    assert_match(/warning: .* lacks a class \(ingredient \d+\); using a default/, lenient.stderr)
    assert_match(/lacks a class .*\n  Without --strict/, strict.stderr)
  end

  def test_a_method_without_its_bytecode_says_so_and_is_no_match
    path = edited(keep_ledger) { :drop if _1["is"] == "code" && _1["label"] == "failing_guard" }
    replayed = again(path, "--compare", "--methods", "*#failing_guard")

    assert_equal [3, "not replayed"], [replayed.status, replayed.verdict(KINDS[5])]
    assert_match(/: (the recording lacks some bytecode|no stub leads to it)/, replayed.stdout)
  end

  { "Ingredient \\d+ cannot be read" => -> { _1["result"]["exits"] = "some" },
    "does not have its exits" => -> { _1["result"].delete("exits") },
    "kind of step is unknown" => -> { _1["step"] = "other" },
    "no instruction starts at 1" => -> { _1["at"] = 1 } }.each do |reason, damage|
    define_method("test_a_damaged_compilation_is_no_match_if_#{reason.tr(" ", "_")}") do
      path = edited(keep_ledger(filter: "*#polymorphic")) { damage.call(_1) if _1["result"] }
      replayed = again(path, "--compare", "--emit", cases = File.join(dir, "cases"))

      assert_equal [3, "not replayed"], [replayed.status, replayed.verdict(POLYMORPHIC)]
      assert_match(/#{reason}/, replayed.stdout)
      assert_equal 3, Open3.capture2(ruby, *Dir["#{cases}/*"]).last.exitstatus
    end
  end

  # With more arguments than its stack has values, a call makes YJIT panic.
  def test_a_crash_differs_unless_it_was_recorded_and_the_rest_go_on
    recording = keep(<<~RUBY, filter: "*#crashes,*#works")
      def crashes(a) = a.abs
      def works(a) = a + 1
      i = 0
      crashes(i) && works(i) while (i += 1) < 40
    RUBY
    [%w[compiled differs], %w[crashed matches]].each do |outcome, verdict|
      path = edited(recording) do |one|
        one["instructions"][1].last["argc"] = 30 if one["label"] == "crashes"
        one["result"] = { "outcome" => outcome } if one["method"] == "Object#crashes" && one["sees"]
      end
      replayed = again(path)

      assert_equal [verdict, "matches"],
                   %w[Object#crashes Object#works].map { replayed.verdict(_1) }, replayed.stdout
    end
  end

  needs_conda
  def test_a_compilation_that_failed_fails_again
    recording = keep_ledger(ruby: "4.0.6", flags: "--zjit")
    failed = recording.process.dig("compiles", "records").select { _1["outcome"] == "failed" }
    path = edited(recording) { _1["result"]["outcome"] = "compiled" if _1["step"] == "exception" }

    assert_equal [KINDS.last], failed.map { _1["method"] }.uniq
    assert_includes again(path).stdout, "it failed, and when recorded it compiled"
  end

  def test_invalidated_code_and_a_forks_inheritance_are_followed
    recording = keep(<<~RUBY, filter: "Object#total,Object#late")
      RATE = 2
      def tax(a) = a * RATE
      def total(a) = tax(a) + late(a)
      def late(a) = a.zero? ? Math::PI : a
      def run(last) = 40.times { total(last - _1) }
      run(100)
      def tax(a) = a + RATE
      run(100)
      Object.send(:remove_const, :RATE) && Object.const_set(:RATE, 2.5)
      Process.wait(fork { run(39) && run(39) })
    RUBY
    replayed = again(recording.path, "--compare", "--strict")

    assert_equal 0, replayed.status, replayed.stdout
    assert_equal 2, replayed.stdout.scan(/^YJIT of pid/).size
    assert(recording.processes.first.dig("compiles", "records").any? { _1["invalidated"] })
  end

  def test_ruby_options_pass_through_and_verbose_shows_the_dump
    path = keep_ledger(filter: "*#polymorphic").path

    assert_equal 3, again(path, "--compare", "--", "--yjit-temp-regs=0").status
    assert_match(/#\d+, branch at 0002: \n(      .*\n)*      .*Insn: 0002 opt_send_without_block/,
                 again(path, "--verbose").stdout)
    assert_match(/exited early.*invalid option --nonsense/, again(path, "--", "--nonsense").stderr)
  end

  # Ruby 3.4.5 names it only in a development build.
  needs_conda
  def test_the_dump_names_the_method_that_is_called
    assert_match(/#\d+, branch at 0002: \n(      .*\n)*      .*call to Ledger::Entry#amount/,
                 again(keep_ledger(filter: "*#polymorphic").path, "--verbose").stdout)
  end

  JITS.each do |name, jit|
    needs_conda if jit == "--zjit"
    define_method("test_an_emitted_script_stands_alone_with_#{jit}") do
      path = keep_ledger(ruby: name, flags: jit, filter: "*#polymorphic,*#price").path
      rbloupe("replay", "--emit", cases = File.join(dir, "cases"), path)
      file = Dir["#{cases}/*-Ledger-Book-polymorphic.rb"].first
      said, status = Open3.capture2(ruby, file)

      assert_equal [2, 0], [Dir.children(cases).size, status.exitstatus], said
      assert_match(/\A(ok +#{POLYMORPHIC}, .*inline_bytes \d+.*\n)+All match.\n\z/o, said)
      File.write(file, File.read(file).sub('"inline_bytes":', '"inline_bytes":1'))
      assert_equal 3, Open3.capture2(ruby, file).last.exitstatus
    end
  end

  def test_a_benchmark_has_a_record_of_each_compilation_in_each_iteration
    recording = keep_ledger(filter: "*#polymorphic")
    totals, each = benchmark(recording, "--event-names", "task-clock")
    last = each.select { _1["iteration"] == 1 }
    sizes = recording.process.dig("compiles", "records")
                     .map { [_1["id"], _1["inline_bytes"] + _1["outlined_bytes"]] }

    assert_equal(sizes, last.map { _1.values_at("id", "code_size") })
    assert_equal last.sum { _1["time_ns"] }, totals.last["time_ns"]
    assert_operator last.map { _1.dig("events", "task-clock") }.min, :>, 0
  end

  needs_conda
  def test_two_rubies_take_turns_at_the_same_work
    totals, = benchmark(keep_ledger(filter: "*#polymorphic"), "--ruby", Rubies.path("4.0.6"))

    assert_equal([0, 1].product(%w[3.4.8 4.0.6]),
                 totals.map { _1.values_at("iteration", "ruby_version") })
    assert_equal([10], totals.map { _1["compilations"] }.uniq)
    assert_equal 1, @replayed.stdout[/\(methods: .*/].scan(/\d+/).sum(&:to_i)
    assert_match(/same results for \d of 1 method.*Time in the JIT, over 2/m, @replayed.stdout)
  end

  def test_a_recording_of_another_cpu_is_refused_by_name
    lines = as_lines(keep_ledger(filter: "*#price")).sub('"cpu":"x86-64"', '"cpu":"arm64"')
    replayed = again(script(lines, "other.jsonl"))

    assert_equal 1, replayed.status
    assert_includes replayed.stderr, "was recorded on arm64, and this machine is x86-64"
  end

  needs_conda
  def test_what_cannot_be_done_is_said
    zjit = keep_ledger(ruby: "4.0.6", flags: "--zjit", filter: "*#price").path
    old = keep_ledger(ruby: "3.3.6")

    assert_includes old.stderr, "keeps nothing of Ruby 3.3.6: it needs Ruby 3.4 or 4.0"
    assert_match(/is Ruby 3\.3\.6\n  Give a Ruby 3\.4 or 4\.0/, again(zjit).stderr)
    @ruby = Rubies.path("3.4.8")
    assert_match(/recorded with ZJIT, which .* lacks/, again(zjit).stderr)
    assert_match(/no compilation that can be run again\n  Record with/, again(old.path).stderr)
    assert_match(/no compilation of a method that matches x/, again(zjit, "--methods", "x").stderr)
    assert_equal 2, rbloupe("record", "--for-replay").last.exitstatus
    [%w[--benchmark], ["--compare", "--emit", dir]].each do |words|
      assert_equal 2, rbloupe("replay", words, zjit).last.exitstatus
    end
  end

  private

  # Gives the totals, and the records of the compilations.
  def benchmark(recording, *words)
    @replayed = again(recording.path, "--benchmark", "--iterations", 2, *words,
                      "--results-file", file = File.join(dir, "results.json"))
    JSON.parse(File.read(file)).partition { _1["type"] == "iteration_total" }
  end

  # Those of the `compiles` format are checked against the VM's own counters elsewhere.
  def assert_same_bytes(recording, replayed, method)
    records = recording.process.dig("compiles", "records").select { _1["method"] == method }
    bytes = records.sum { _1["inline_bytes"] + _1["outlined_bytes"] }
    _, count, figures = replayed.rows.fetch(method).first

    assert_equal records.size, Integer(count)
    assert_includes figures, " #{bytes} / #{bytes} "
  end
end
