# frozen_string_literal: true

require_relative "../support/backtraces"
require_relative "../support/tracing"

# Sampled stacks against Ruby's own, on every build.
class StacksTest < TracingTest
  BUILDS = [*Rubies::SERIES, *Rubies::OTHER_PATCHES, *Rubies::STRIPPED, *Rubies::BUILT,
            Rubies::DEBIAN_3_4, "debian12", "debian13", "static", "musl"].freeze
  JITS = {
    "interpreter" => [BUILDS, []],
    "yjit" => [BUILDS.grep(/\A(3\.[34]|4\.|static)/) + Rubies::BUILT,
               %w[--yjit --yjit-call-threshold=1]],
    "zjit" => [BUILDS.grep(/\A4\./), %w[--zjit --zjit-call-threshold=2]]
  }.freeze
  CASES = Rigs.workload("stacks/cases.rb")
  DEEP = Rigs.workload("stacks/deep.rb")

  # Under sudo the workload runs as the invoking user.
  def setup
    super
    File.chmod(0o777, dir)
  end

  JITS.each do |jit, (builds, flags)|
    builds.each do |build|
      define_method("test_stacks_equal_caller_locations_on_#{build}_#{jit}") do
        recording = record_cases(build, flags)
        version, expected = Backtraces.saved(answers)

        assert_operator expected.size, :>, 60
        assert_as_ruby_says expected, Backtraces.probed(recording), version
        assert_leaf_lines recording, jit
      end
    end
  end

  # Which core methods are written in Ruby differs between the two, so only their labels count.
  (%w[3.3.6 3.3.6-stripped debian13 static musl] + Rubies::BUILT).each do |build|
    define_method("test_labels_on_#{build}_are_those_that_ruby_3_4_gives") do
      sampled = Backtraces.probed(record_cases(build, []))
      system(any_ruby, "-W0", CASES, answers, exception: true)

      assert_same_stacks(*[Backtraces.saved(answers).last, sampled].map do |stacks|
        stacks.map { |stack| stack.map(&:label) }
      end)
    end
  end

  %w[2.5.7 4.0.6 static].each do |build|
    define_method("test_a_stack_of_4096_frames_is_whole_on_#{build}") do
      recording = record_depth(build, 4096)
      spinning = recording.stacks.keys.select { _1.last.include?("spin - ") }
      version, expected = Backtraces.saved(answers)

      assert_equal [4096], spinning.map(&:size).uniq
      assert_as_ruby_says expected, Backtraces.probed(recording), version
    end
  end

  [4097, 9000].each do |depth|
    define_method("test_a_stack_of_#{depth}_frames_keeps_its_root_and_is_marked_as_cut") do
      stack, = record_depth(Rubies.usual, depth).stacks.max_by(&:last)
      expected = Backtraces.saved(answers).last.first.first(4096)

      assert_equal [4097, "[stack cut]"], [stack.size, stack.last]
      assert_same_stacks [expected], [stack.first(expected.size).map { Backtraces.parse(_1) }]
    end
  end

  def test_a_chain_of_over_16_resumers_keeps_the_innermost_and_is_marked_as_cut
    path = script(<<~RUBY)
      require #{Rigs.workload("stacks/probe").dump}
      def nest(depth) = depth.zero? ? Probe.burn(0.02) : Fiber.new { nest(depth - 1) }.resume
      [16, 17].each { nest(_1) }
    RUBY
    stacks = record("--rate", 5000, "--", any_ruby, path).stacks.keys.select { _1.last[/spin/] }

    assert_equal [["<main>", 16], ["[stack cut]", 16]],
                 stacks.map { [_1.first[/.*?(?= - |\z)/], _1.grep(/Fiber#resume/).size] }.uniq.sort
  end

  def test_a_name_of_over_1024_bytes_is_cut_and_stays_apart_from_a_shorter_one
    path = script(<<~RUBY)
      require #{Rigs.workload("stacks/probe").dump}
      [1024, 1025].each { |size| send(eval("def \#{"n" * size}; Probe.burn(0.02); end")) }
    RUBY
    frames = record("--rate", 5000, "--", any_ruby, path).stacks.keys.flatten

    assert_equal ["Object##{"n" * 1024}", "Object##{"n" * 1024}\u2026"],
                 frames.filter_map { _1[/\AObject#nn\S+/] }.uniq.sort
  end

  private

  def record_depth(build, depth)
    record("--rate", 200, "--", Rubies.command(build), DEEP, depth, answers)
  end

  def assert_as_ruby_says(expected, sampled, version)
    assert_same_stacks(*[expected, sampled].map do |stacks|
      stacks.map { |stack| Backtraces.normalise(stack, version) }
    end)
  end

  def answers = File.join(dir, "answers")

  def record_cases(build, flags)
    record("--rate", 5000, "--exits", "off", "--", Rubies.command(build), "--disable-gems", "-W0",
           flags, CASES, answers)
  end

  def assert_same_stacks(expected, sampled)
    differences = { "never sampled" => expected - sampled, "not Ruby's" => sampled - expected }
    text = differences.flat_map do |what, stacks|
      stacks.first(8).map { |stack| "#{what}:\n  #{stack.join("\n  ")}" }
    end

    assert text.empty?, text.join("\n")
  end

  # The loop in Probe.spin is on one line. JIT code does not say which line it is on.
  def assert_leaf_lines(recording, jit)
    lines = Hash.new(0)
    recording.stacks.each do |texts, count|
      leaf = Backtraces.parse(texts.last)
      lines[leaf.line] += count if leaf.label.match?(/\A(Probe\.)?spin\z/)
    end
    loop_line = File.readlines(Rigs.workload("stacks/probe.rb")).index { _1.include?("+= 1") } + 1

    assert_operator lines[jit == "interpreter" ? loop_line : nil], :>, 0.9 * lines.values.sum
  end
end
