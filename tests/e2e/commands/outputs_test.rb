# frozen_string_literal: true

require_relative "../support/tracing"

# An output that cannot be written is found before tracing starts, and the check changes nothing.
class OutputsTest < TracingTest
  NOBODY = %w[setpriv --reuid=65534 --regid=65534 --clear-groups].freeze
  HISTORY = %w[--name web --history].freeze

  def test_a_missing_parent
    assert_refused(%r{cannot write no/a.rbl: no such file.*\n.*Create}, "--raw-file", "no/a.rbl")
    assert_refused(%r{cannot write no/a.svg: no such file}, "-o", "no/a.svg")
    assert_refused(%r{cannot make the folder no/h: no such file.*\n.*Create}, HISTORY, "no/h")
    assert_refused(%r{cannot make the folder no/d: no such}, "--dir", "no/d", command: "serve")
  end

  def test_a_read_only_file_system
    FileUtils.mkdir_p("#{dir}/ro")
    each_output("ro", through: after("mount --bind -o ro ro ro"), cause: /read-only file system/)
  end

  def test_a_full_disk
    FileUtils.mkdir_p("#{dir}/full")
    filled = after("mount -t tmpfs -o size=4k tmpfs full && echo > full/filler")
    each_of_records("full", through: filled, cause: /no space left.*\n.*Free some space/)
  end

  def test_no_permission
    FileUtils.mkdir_p("#{dir}/roots", mode: 0o755)
    File.chmod(0o777, dir)
    each_output("roots", through: NOBODY, cause: /permission denied/)
  end

  def test_a_folder_for_a_file_and_a_file_for_a_folder
    FileUtils.mkdir_p(%W[#{dir}/a.rbl #{dir}/b.html])
    script("mine", "file")
    assert_refused(/a.rbl: is a directory/, "--raw-file", "a.rbl")
    assert_refused(/b.html: is a directory/, "--raw-file", "b.rbl")
    assert_refused(/history in file: not a directory/, HISTORY, "file")
    assert_refused(/folder file: not a directory/, "--dir", "file", command: "serve")
    assert_refused(/both a file and the history/, "-o", "c.svg", HISTORY, "c.svg", status: 2)
  end

  def test_a_file_that_can_be_written_but_not_replaced
    File.chmod(0o666, script("old", "a.svg"))
    File.chmod(0o1777, dir)
    assert_refused(/a.svg: device or resource busy\n.*Mount its folder/, "-o", "a.svg",
                   through: after("mount --bind a.svg a.svg"))
    assert_refused(/a.svg: operation not permitted/, "-o", "a.svg", through: NOBODY)
  end

  def test_each_folder_and_file_inside_a_history
    FileUtils.mkdir_p(%W[#{dir}/h/yjit-stats #{dir}/h/zjit-stats #{dir}/h/exit-reports/20261225])
    script("", "h/yjit-stats/web.yml")
    %w[h/yjit-stats h/yjit-stats/web.yml h/zjit-stats h/exit-reports/20261225].each do |path|
      assert_refused(/#{path}.*: read-only file system/, HISTORY, "h", "--date", 20_261_225,
                     through: after("mount --bind -o ro #{path} #{path}"))
    end
  end

  def test_a_history_that_would_refuse_the_entry
    FileUtils.mkdir_p("#{dir}/h/yjit-stats")
    script("20261224: {a: [", "h/yjit-stats/web.yml")
    assert_refused(/web\.yml/, HISTORY, "h")
    script("20261224: &same {a: 1}\n20261225: *same\n", "h/yjit-stats/web.yml")
    assert_refused(/entry for 20261224 cannot be put/, HISTORY, "h", "--date", 20_261_224)
    script("", "h/yjit-stats/web.yml")
    File.symlink("..", "#{dir}/h/exit-reports")
    assert_refused(/not a plain file in plain folders/, HISTORY, "h")
  end

  def test_a_stdout_that_cannot_be_written
    %w[record top snapshot ps doctor].product([">&-", "1</dev/null"]) do |command, redirection|
      assert_refused(/cannot write to stdout/, command: command,
                                               through: after("exec #{redirection}"))
    end
  end

  def test_a_start_that_fails_for_another_reason_leaves_no_new_folder
    assert_refused(/nothing/, HISTORY, "h", "--cgroup", "/nothing")
    assert_refused(/nothing/, "--dir", "d", "--cgroup", "/nothing", command: "serve")
  end

  private

  def after(line) = ["unshare", "--mount", "sh", "-c", "#{line} && exec \"$@\"", "sh"]

  def each_of_records(folder, through:, cause:)
    [["--raw-file", "#{folder}/a.rbl"], ["-o", "#{folder}/a.svg"], [HISTORY, folder],
     [HISTORY, "#{folder}/new/"]].each { assert_refused(cause, _1, through: through) }
  end

  def each_output(folder, through:, cause:)
    each_of_records(folder, through: through, cause: cause)
    [folder, "#{folder}/new"].each do |path|
      assert_refused(cause, "--dir", path, command: "serve", through: through)
    end
  end

  def contents
    Dir.glob("#{dir}/**/*", File::FNM_DOTMATCH).to_h { [_1, File.file?(_1) && File.binread(_1)] }
  end

  # The launched command would leave a file. Other users may be unable to reach the checkout.
  def assert_refused(message, *words, command: "record", through: [], status: 1)
    FileUtils.install(RBLOUPE, "#{dir}/rbloupe", mode: 0o755)
    words += ["--", "touch", "ran"] if command == "record" && !words.include?("--cgroup")
    words += ["--listen", 0] if command == "serve"
    before = contents
    line = ["timeout", 20, through, "./rbloupe", command, words].flatten.map(&:to_s)
    _, errors, result = Open3.capture3(*line, chdir: dir)

    assert_equal status, result.exitstatus, "#{words}: #{errors}"
    assert_match(/\Arbloupe: .*#{message}/, errors)
    assert before == contents, "#{words} changed something"
  end
end
