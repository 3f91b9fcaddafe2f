# frozen_string_literal: true

require_relative "../support/linux_5_15"
require_relative "../support/tracing"

# rbloupe needs no BPF helper or kernel function that Linux 5.15 lacks.
class Linux515Test < TracingTest
  EVERYTHING = %w[--wall --native --allocations --diagnose --exits exact --compiles * --for-replay
                  --event-names page-faults].freeze
  OBJECT = File.join(File.dirname(RBLOUPE), "bpf/rbloupe.o")

  def setup
    super
    Linux515.write_rbloupe(RBLOUPE, "#{dir}/rbloupe")
    Linux515.write_types("#{dir}/types")
  end

  def test_every_program_loads_and_counts_without_the_newer_helpers
    [EVERYTHING, EVERYTHING - ["--diagnose"]].each do |options|
      result = record_known_exits("#{dir}/types", options)
      frames, count = result.commonest_exit if result.status.success?

      assert_equal 100_000, count, result.stderr
      assert_equal ["Cart#total", "[opt_plus]"], frames.last(2)
    end
  end

  def test_a_program_that_reaches_a_withheld_helper_is_refused
    result = record_known_exits(Linux515::BTF, [])

    assert_match(/verifier rejected.*unknown##{Linux515::NO_HELPER}/, result.stderr)
  end

  # One would be a symbol that the object uses and does not define.
  def test_no_program_calls_a_kernel_function
    symbols = IO.popen(["readelf", "--wide", "--symbols", OBJECT], err: File::NULL, &:readlines)

    refute_empty symbols.grep(/ walk_stack$/)
    assert_empty symbols.grep(/ UND \S/)
  end

  private

  def record_known_exits(types, options)
    path = new_recording_path
    command = ["unshare", "--mount", "sh", "-c",
               "mount --bind #{types} #{Linux515::BTF} && exec \"$@\"", "sh", "#{dir}/rbloupe",
               record_words(path), options, "--", any_ruby, "--disable-gems", "--yjit",
               Rigs.workload("known_exits.rb")]
    Recording.new(path, *Open3.capture3(*command.flatten))
  end
end
