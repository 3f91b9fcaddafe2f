# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require "tmpdir"
require_relative "../support/rigs"

# The scripts that run tests hide no failure, and run each test once.
class RunnerTest < Minitest::Test
  SAMPLE = <<~RUBY
    def test_plain = pass
    slow_test
    def test_slow = pass
    def test_after_a_slow_one = pass
    define_method("test_on_3.4.8") { pass }
  RUBY

  def test_each_test_is_in_one_part
    parts = %w[basic rest].map { run_tests(SAMPLE, _1).first.scan(/#test_(\S+)/).flatten.sort }

    assert_equal [%w[after_a_slow_one plain], %w[on_3.4.8 slow]], parts
  end

  def test_a_skip_is_a_failure
    assert_equal ["0 passed, 1 failed", false], verdict(*run_tests("def test_it = skip", nil))
  end

  def test_a_file_without_tests_is_a_failure
    assert_equal ["0 passed, 1 failed", false], verdict(*run_tests("", "basic"))
  end

  def test_make_test_refuses_a_ruby_from_conda_forge
    output, status = run_tests('def test_it = Rubies.path("3.4.8")', "basic")

    assert_includes output, "mark this test with needs_conda"
    refute_predicate status, :success?
  end

  def test_lanes_add_up_their_results
    assert_equal ["7 passed, 0 failed", true],
                 lanes("echo 1 passed, 0 failed", "echo 2 passed, 0 failed",
                       "--beside", "echo 4 passed, 0 failed")
  end

  def test_a_command_that_fails_without_a_count_fails_in_either_lane
    assert_equal ["1 passed, 1 failed", false], lanes("false", "echo 1 passed, 0 failed")
    assert_equal ["0 passed, 1 failed", false], lanes("true", "--beside", "false")
  end

  private

  def verdict(output, status) = [output.lines(chomp: true).last, status.success?]

  def lanes(*words) = verdict(*Open3.capture2e(Rigs.tool("lanes.sh"), *words))

  def run_tests(body, part)
    Dir.mktmpdir("rbloupe") do |dir|
      File.write(file = "#{dir}/sample_test.rb",
                 %(require "minitest/autorun"\nclass SampleTest < Minitest::Test\n#{body}\nend\n))
      Open3.capture2e({ "SUITE" => part, "ONLY" => nil }, Rigs.tool("test.sh"), file)
    end
  end
end
