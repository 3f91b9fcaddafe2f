# frozen_string_literal: true

require_relative "../support/bpf_stacks"
require_relative "../support/tracing"

# Each clang makes other BPF code, which the verifier may refuse. CLANGS names the ones to try.
class CompilersTest < TracingTest
  RECENT = File.read(Rigs.tool("packages.txt"))[/^test +(clang-\d+) /, 1]
  COMMAND = ["--disable-gems", "--yjit", Rigs.workload("known_exits.rb")].freeze
  # Most of the program's time is in the probes, and only a few milliseconds are its own.
  RATE = "4999"
  EVENTS = %w[--event-names page-faults].freeze
  # The verifier skips what an option turns off. The sampler's options and the compile probe's are
  # independent, so eight sets with --compiles give each program every combination of its own.
  SETS = [[], %w[--diagnose]].product([[], %w[--wall --for-replay]], [[], ["--native", *EVENTS]])
                             .map { ["--compiles", "Cart#*", *_1.flatten] }.freeze

  def self.built_with(clang)
    (@built ||= {})[clang] ||= begin
      path = "build/with-#{clang}/rbloupe"
      output, status = Open3.capture2e(Rigs.tool("build.sh"), "make", "-s", "WERROR=1", path,
                                       chdir: Rigs::CHECKOUT)
      status.success? ? File.join(Rigs::CHECKOUT, path) : raise(output)
    end
  end

  def test_the_default_clang_fits_the_oldest_stack = assert_fits_the_stack(RBLOUPE)

  ENV.fetch("CLANGS", RECENT).split.each do |clang|
    slow_test
    define_method("test_#{clang}_fits_the_oldest_stack") do
      assert_fits_the_stack self.class.built_with(clang)
    end

    [[], *(ENV.key?("CLANGS") ? SETS : [SETS.last])].each do |options|
      slow_test
      define_method("test_#{clang}_counts_exits_exactly #{options.join(" ")}".strip) do
        result = record_with(self.class.built_with(clang), options)

        assert_known_exits result
        assert_compile_is_named result if options.any?
      end
    end
  end

  private

  def assert_fits_the_stack(program)
    chains = BpfStacks.new(File.join(File.dirname(program), "bpf/rbloupe.o")).deepest

    assert_includes chains.flatten, "walk_step_frame"
    assert_empty(chains.select { _1.sum(&:last) > BpfStacks::LIMIT })
  end

  def record_with(program, options)
    path = new_recording_path
    said = Open3.capture3(program, *record_words(path), "--exits", "exact", "--rate", RATE,
                          *options, "--", any_ruby, *COMMAND)
    Recording.new(path, *said).tap { assert_predicate _1.status, :success?, _1.stderr }
  end

  def assert_known_exits(result)
    frames, count = result.commonest_exit

    assert_equal 100_000, count
    assert_equal ["<main>", "Range#each [c function]", "block in <main>", "Cart#total",
                  "[opt_plus]"], frames
    assert result.process.dig("exits", "exact")
    assert_operator result.samples_in(/block in <main>/), :>, 0
  end

  def assert_compile_is_named(result)
    assert_includes result.process.dig("compiles", "records").map { _1["method"] }, "Cart#total"
  end
end
