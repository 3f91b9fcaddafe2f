# frozen_string_literal: true

require_relative "../support/linux_5_15"
require_relative "../support/tracing"

# rbloupe needs no BPF helper, kernel function or kind of map that Linux 5.15 lacks.
class Linux515Test < TracingTest
  EVERYTHING = %w[--wall --native --allocations --exits exact --compiles * --for-replay
                  --event-names page-faults].freeze
  OBJECT = File.join(File.dirname(RBLOUPE), "bpf/rbloupe.o")
  NO_PREALLOC = 1

  def setup
    super
    Linux515.write_rbloupe(RBLOUPE, "#{dir}/rbloupe")
    Linux515.write_types("#{dir}/types")
  end

  def test_every_program_loads_and_counts_without_the_newer_helpers
    [EVERYTHING, [*EVERYTHING, "--diagnose"]].each do |options|
      result = record_known_exits(options)
      frames, count = result.commonest_exit if result.status.success?

      assert_equal 100_000, count, result.stderr
      assert_equal ["Cart#total", "[opt_plus]"], frames.last(2)
    end
  end

  def test_a_program_that_reaches_a_withheld_helper_is_refused
    result = record_known_exits([], types: Linux515::BTF)

    assert_match(/verifier rejected.*unknown##{Linux515::NO_HELPER}/, result.stderr)
  end

  # One would be a symbol that the object uses and does not define.
  def test_no_program_calls_a_kernel_function
    symbols = IO.popen(["readelf", "--wide", "--symbols", OBJECT], err: File::NULL, &:readlines)

    refute_empty symbols.grep(/ walk_stack$/)
    assert_empty symbols.grep(/ UND \S/)
  end

  def test_every_map_is_preallocated_and_none_is_huge
    result = record_older(EVERYTHING, "--", "sh", "-c", "cat /proc/$PPID/fdinfo/*")
    maps = result.stdout.scan(/^map_flags:\t(\S+)$.*?^memlock:\t(\d+)$/m)

    refute_empty maps
    assert_empty(maps.select { |flags, _| flags.hex.anybits?(NO_PREALLOC) })
    assert_operator maps.map { _1.last.to_i }.max, :<, 20 << 20
  end

  def test_a_kernel_with_faulty_callbacks_is_refused
    system("cc", "-shared", "-fPIC", "-o", "#{dir}/faulty.so", Rigs.workload("faulty_callbacks.c"),
           exception: true)
    result = record_known_exits([], through: ["env", "LD_PRELOAD=#{dir}/faulty.so"])

    assert_equal 1, result.status.exitstatus
    assert_match(/fault in BPF callbacks.*\n.*kernel updates.*5\.15\.54/, result.stderr)
  end

  private

  def record_known_exits(options, **how)
    record_older(options, "--", any_ruby, "--disable-gems", "--yjit",
                 Rigs.workload("known_exits.rb"), **how)
  end

  def record_older(*words, types: "#{dir}/types", through: [])
    path = new_recording_path
    command = ["unshare", "--mount", "sh", "-c",
               "mount --bind #{types} #{Linux515::BTF} && exec \"$@\"", "sh", through,
               "#{dir}/rbloupe", record_words(path), words]
    Recording.new(path, *Open3.capture3(*command.flatten))
  end
end
