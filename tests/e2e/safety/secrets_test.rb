# frozen_string_literal: true

require "zlib"
require_relative "../support/serving"
require_relative "../support/tracing"

# A secret in a target's arguments, -e source or environment gets into nothing that rbloupe writes.
class SecretsTest < TracingTest
  SECRET = "swordfish"
  ENVIRONMENT = ["env", "API_KEY=#{SECRET}"].freeze
  ARGUMENTS = [SECRET, "--password=#{SECRET}", "postgres://me:#{SECRET}@db/shop"].freeze
  FORMATS = %w[summary summary-by-line json html flamegraph collapsed speedscope callgrind pprof
               exits stats].freeze

  def ruby = [*ENVIRONMENT, any_ruby, "--yjit", "-I", SECRET, "-r", Rigs.workload("worker.rb")]

  def refute_secret(text)
    text = Zlib.gunzip(text) if text.b.start_with?("\x1F\x8B".b)

    refute_empty text
    refute_includes text.b, SECRET
  end

  def events_of(path) = rbloupe("convert", path, "-").first

  def titles_of(result)
    events_of(result.path).lines.filter_map { JSON.parse(_1)["title"] }
  end

  # Three that wait for their input to end: with -e, with a script, and with a title of its own.
  def start_targets
    wait = "Worker.work(0.05); puts; $stdout.flush; Worker.work(0.01) until STDIN.wait_readable(0)"
    [["-e", "key = '#{SECRET}'; #{wait}"], [script(wait)],
     [script("$0 = ['app worker 3', *ARGV].join(' '); #{wait}", "titled.rb")]]
      .map { start(ruby, _1, ARGUMENTS).tap(&:hear) }.flat_map { ["-p", _1.pid] }
  end

  def test_a_command_leaves_none_in_its_recording_reports_history_or_log
    code = "key = '#{SECRET}'; Worker.work; Process.wait(fork { Worker.work(0.1) })"
    result = record("--verbose", "--diagnose", "--history", "#{dir}/history", "--name", "app",
                    "--", ruby, "-e", code, ARGUMENTS)
    rbloupe("history", "dashboard", "--dir", "#{dir}/history")

    assert_equal(["#{any_ruby} -e"] * 2, result.processes.map { _1["title"] })
    assert_equal [0o600], [result.path, "#{result.path}.svg", *Dir["#{dir}/history/**/*.*"]]
      .map { File.stat(_1).mode & 0o777 }.uniq
    assert_path_exists "#{dir}/history/yjit_stats.html"
    [events_of(result.path), result.stderr, *FORMATS.map { result.report("--format", _1) },
     *Dir["#{dir}/history/**/*.*"].map { File.binread(_1) }].each { refute_secret(_1) }
  end

  def test_running_processes_leave_none_in_any_listing
    targets = start_targets
    titles = JSON.parse(rbloupe("ps", "--json", targets).first).map { _1["title"] }

    assert_equal ["#{any_ruby} -e", "#{any_ruby} #{dir}/script.rb", "app worker 3"].sort,
                 titles.sort
    [%w[ps], %w[snapshot], %w[snapshot --json], %w[doctor], %w[doctor --json],
     %w[top --frames 2]].each do |words|
      output, errors, status = rbloupe(words, targets)

      assert_predicate status, :success?, errors
      refute_secret output + errors
    end
  end

  def test_serve_gives_none_by_any_route
    Serving.run(start_targets, "--verbose", "--dir", "#{dir}/kept") do |serving|
      profile = serving.settle

      assert_includes serving.body("/report.txt"), "app worker 3"
      [profile, serving.log, events_of(script(serving.body("/recording.rbl"), "served.rbl")),
       *%w[/metrics /report.html /report.json].map { serving.body(_1) }].each { refute_secret(_1) }
    end
    refute_secret events_of("#{dir}/kept")
  end

  def test_bundlers_copy_of_the_arguments_is_left_out
    script("", "Gemfile")
    script(<<~RUBY, "rake").then { File.chmod(0o755, _1) }
      #!/usr/bin/env ruby
      print File.read("/proc/self/cmdline")
    RUBY
    result = record("--", "env", "BUNDLE_GEMFILE=#{dir}/Gemfile", any_ruby,
                    "#{File.dirname(any_ruby)}/bundle", "exec", "#{dir}/rake",
                    "import[#{SECRET}]", ARGUMENTS)

    assert_includes result.stdout, "#{dir}/rake import[#{SECRET}] #{SECRET}"
    assert_equal "#{dir}/rake import", result.process["title"]
    refute_secret events_of(result.path)
  end

  def test_a_fork_cannot_put_its_parents_arguments_in_its_title
    code = "Worker.work(0.1); $0 = 'app'; " \
           "Process.wait(fork { $0 = \"app: reading \#{ARGV[0]}\"; Worker.work(0.1) })"
    result = record("--", ruby, script(code), SECRET)

    assert_includes titles_of(result), "app: reading"
    refute_secret events_of(result.path)
  end

  def test_a_title_that_runs_over_the_environment_brings_none_of_it
    result = record("--", "env", "-i", "KEY=#{SECRET * 40}", any_ruby, "-e",
                    "$0 = 'queue: ' + 'x' * 200")

    assert_equal "queue: #{"x" * 200}", result.process["title"]
    refute_secret events_of(result.path)
  end

  def test_a_command_that_cannot_run_is_not_repeated
    ["ruby app.rb #{SECRET}", "API_KEY=#{SECRET}"].each do |word|
      result = record("--", word, "ruby", status: 1)

      assert_match(/cannot run (ruby |API_KEY=)\.\.\./, result.stderr)
      refute_secret result.stderr + events_of(result.path)
    end
  end

  def test_no_titles_leaves_out_the_names_of_threads_and_ractors
    code = <<~RUBY
      def spin(name) = (Thread.current.name = name) && 3_000_000.times { _1.to_s }
      Thread.new { spin("thread-#{SECRET}") }.join
      Ractor.new(name: "ractor-#{SECRET}") { spin("inner") }.take
    RUBY
    named, unnamed = [[], "--no-titles"].map { record(_1, "--", any_ruby, script(code)) }

    %w[thread ractor].each { assert_includes events_of(named.path), "#{_1}-#{SECRET}" }
    assert_includes events_of(unnamed.path), '"ractor":"#2"'
    refute_secret events_of(unnamed.path)
  end
end
