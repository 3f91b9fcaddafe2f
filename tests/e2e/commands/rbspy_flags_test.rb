# frozen_string_literal: true

require "zlib"
require_relative "../support/cli_case"
require_relative "../support/tracing"

# A script written for rbspy works with only the program's name changed.
class RbspyFlagsTest < TracingTest
  def test_record_and_report_take_rbspys_long_flags
    flags = %w[--rate 200 --duration 1 --format flamegraph --file a.svg --raw-file a.raw.gz
               --subprocesses --on-cpu --nonblocking --silent --no-drop-root --flame-min-width 0.2]
    _, errors, status = rbloupe("record", "--pid", worker.pid, flags, chdir: dir)

    assert_predicate status, :success?, errors
    assert_includes File.read("#{dir}/a.svg"), "Worker.work"
    rbloupe(%w[report --input a.raw.gz --output a.txt --format collapsed], chdir: dir)

    assert_match(/\A(<main> - .*\n)*<main> - .*;Worker.work - /, File.read("#{dir}/a.txt"))
  end

  def test_record_runs_a_command_that_has_no_dashes_before_it
    command = [any_ruby, "-w", script("puts ARGV.join(' '); exit 7"), "--port", "80"]
    out, errors, status = record_in_dir(%w[-s -n -c --exits off --force-version 3.3.0], command)

    assert_equal 7, status.exitstatus, errors
    assert_match(/^--port 80$/, out)
    assert_includes errors, "--force-version is not needed"
  end

  def test_record_takes_the_format_and_the_file_in_rbspys_order
    { %w[-o speedscope -f a] => /\A\{"\$schema/, %w[-f a.svg] => /<svg/,
      %w[-o callgrind --file a.txt] => /\A# callgrind/ }.each do |flags, start|
      _, errors, status = record_in_dir(flags, %w[-d 0.5 --exits off --raw-file raw -p], worker.pid)

      assert_predicate status, :success?, errors
      assert_equal [flags.last, "raw"], Dir.children(folder).sort
      assert_match start, File.read(File.join(folder, flags.last))
      File.delete(File.join(folder, flags.last))
    end
  end

  def test_snapshot_on_cpu_leaves_out_blocked_threads
    ruby = start(any_ruby, script(<<~RUBY, "two.rb")).tap(&:hear)
      sleeper = Thread.new { sleep }
      Thread.pass until sleeper.stop?
      $stdout.puts "ready"
      $stdout.flush
      loop {}
    RUBY
    threads = [[], %w[-c --nonblocking]].map do |flags|
      JSON.parse(rbloupe("snapshot", "-p", ruby.pid, "--json", flags).first).first["threads"]
    end

    assert_equal([["main", nil], ["main"]], threads.map { |all| all.map { _1["name"] } })
  end

  private

  def worker = @worker ||= start(any_ruby, Rigs.workload("worker.rb"), "forever").tap(&:hear)
  def folder = @folder ||= Dir.mktmpdir(nil, dir)
  def record_in_dir(*words) = rbloupe("record", *words, chdir: folder)
end

# What cannot be done as typed says what to type, and touches no file.
class RbspyMistakesTest < Minitest::Test
  include CliCase

  def test_an_option_after_the_command_is_not_guessed_at
    write("out.txt", "kept")
    ["-o out.txt", "--file=out.txt", "-d5", "-- -a", "--help"].each do |words|
      assert_refused "record ruby a.rb #{words}", 2, "Put rbloupe's options first, then --"
    end
    assert_refused "record 4021", 2, "--pid 4021"
    assert_equal "kept", read("out.txt")
  end

  def test_a_word_that_may_be_a_format_does_not_become_a_file
    { "-f flamgraph" => "Did you mean flamegraph?", "-f a.svg -o b.svg" => "two files",
      "-o speedscope -f json" => "or --format speedscope --output json",
      "-o collapsed -f a --file b" => "two files", "-o speedscop -f a.json" => "--format FORMAT",
      "--on-cpu --wall" => "cannot go with" }.each do |words, message|
      assert_refused "record -d 0.1 #{words} -- true", 2, message
    end
    assert_equal ["a.jsonl"], Dir.children(@folder)
  end

  def test_report_writes_the_format_of_the_file_that_stdout_goes_to
    summary = output_of("report a.jsonl")

    assert_equal output_of("report a.jsonl -f flamegraph"), redirected("--input a.jsonl", "a.svg")
    assert_equal collapsed(97), redirected("-i a.jsonl -f collapsed", "a.svg")
    assert_equal summary, redirected("a.jsonl", "a.log")
    write("log.json", "before\n")

    assert_equal "before\n#{summary}", redirected("a.jsonl", "log.json", "a")
  end

  def test_report_into_a_pipe_says_how_to_get_a_flamegraph
    out, errors = rbloupe("report --input a.jsonl")

    assert_equal output_of("report a.jsonl"), out
    assert_includes errors, "add --format flamegraph"
  end

  def test_a_raw_file_of_rbspy_is_named_as_one
    raw = "rbspy02\n{\"sample_rate\":99}\n"
    [raw, Zlib.gzip(raw)].each do |bytes|
      write("a.raw.gz", bytes)
      assert_refused "report -i a.raw.gz", 1, "Read it with `rbspy report`"
    end
    write("a.gz", Zlib.gzip(read("a.jsonl")))
    assert_refused "report a.gz", 1, "Unpack it first"
  end

  def test_inspect_names_its_counterpart
    assert_refused "inspect -p 1", 2, "rbloupe doctor --pid"
  end

  private

  def redirected(words, name, mode = "w")
    system(PROGRAM, "report", *words.split, chdir: @folder, out: [path(name), mode],
                                            exception: true)
    File.read(path(name))
  end
end
