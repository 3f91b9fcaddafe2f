# frozen_string_literal: true

require "etc"
require_relative "../support/tracing"

# What a live run gave, a user without privileges or Ruby gets again from its recording.
class LiveReplayTest < TracingTest
  slow_test
  def test_every_format_is_the_same_live_and_replayed
    formats = rbloupe("report", "--format", "?")[1][/is not one of (.*)/, 1].split(", ")
    assert_empty %w[html flamegraph collapsed json] - formats
    formats.each { assert_same_live_and_replayed("--format", _1) }
    assert_same_live_and_replayed(*%w[--format collapsed --source exits --group-by thread])
  end

  def test_verbose_gives_the_options_kernel_and_ruby
    options = %w[--rate 50 --duration 90s --exits off --budget 2.5 --wall --subprocesses
                 --no-drop-root --no-titles]
    recording = record(options, "--", any_ruby, "--disable-gems", "-e", "print RUBY_VERSION")
    text = as_nobody("replay", "--verbose", "--compare", "--strict", shared(recording.path))
    assert_match(/^  options: +#{options.join(" ")}$/, text)
    assert_match(/^  kernel: +#{Regexp.escape(Etc.uname[:release])}$/, text)
    assert_match(/^  Ruby: +#{recording.stdout}, /, text)
  end

  def test_the_error_that_ended_a_run_is_recorded
    recording = record("--", "true", status: 1)
    text = as_nobody("replay", "--verbose", "--compare", shared(recording.path))
    assert_includes text, "ended by an error"
    assert_equal recording.stderr.match(/^rbloupe: (.+)\n  (.+)/).captures,
                 text.match(/^  error: +(.+)\n  advice: +(.+)/).captures
  end

  private

  # Exact counting probes every process of a binary.
  def own_ruby
    @own_ruby ||= File.join(dir, "ruby/bin/ruby").tap do
      FileUtils.cp_r(File.dirname(any_ruby, 2), File.join(dir, "ruby"))
    end
  end

  def assert_same_live_and_replayed(*output)
    binary, lines = %w[rbl jsonl].map { File.join(dir, "live.#{_1}") }
    live, errors, status = rbloupe(%w[record --wall --exits exact --compiles * -r 499 -o -],
                                   "--raw-file", binary, output,
                                   "--", own_ruby, "--disable-gems", "--yjit",
                                   Rigs.workload("checkout.rb"), 2000, binmode: true)
    assert status.success?, errors
    refute_empty live
    rbloupe("convert", binary, lines)
    [binary, lines].each { assert_equal live, as_nobody("report", shared(_1), *output), output }
    assert_includes as_nobody("replay", "--compare", "--strict", binary, lines), "2 matched"
  end

  def shared(path) = path.tap { File.chmod(0o644, path) }

  def as_nobody(*words)
    @program ||= File.join(dir, "rbloupe").tap { FileUtils.install(RBLOUPE, _1, mode: 0o755) }
    user = Etc.getpwnam("nobody")
    text, errors, status = Open3.capture3({ "TZ" => "JST-9", "LC_ALL" => "C" }, @program, *words,
                                          unsetenv_others: true, chdir: "/", binmode: true,
                                          uid: user.uid, gid: user.gid)
    assert_equal ["", 0], [errors, status.exitstatus]
    text
  end
end
