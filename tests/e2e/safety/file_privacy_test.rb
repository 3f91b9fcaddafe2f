# frozen_string_literal: true

require_relative "../support/cli_case"

# Who can read what is made from a recording.
class FilePrivacyTest < Minitest::Test
  include CliCase

  GROUP = 64_005

  def setup
    super
    @umask = File.umask(0o022)
    write_events("b.jsonl", [EVENTS.first.merge(host: "other"), *EVENTS.drop(1)])
    rbloupe("convert b.jsonl b.rbl")
    chmod("a.jsonl" => 0o644, "b.rbl" => 0o600)
  end

  def teardown
    File.umask(@umask)
    super
  end

  def chmod(modes) = modes.each { |name, mode| File.chmod(mode, path(name)) }

  def mode(name) = format("%o", File.stat(path(name)).mode & 0o777)

  def mode_after(line, **options)
    rbloupe("#{line} -o #{name = "new-#{@made = @made.to_i + 1}.json"}", **options)
    mode(name)
  end

  def modes_in(folder) = Dir.glob("#{folder}/**/*.*", base: @folder).map { mode(_1) }.uniq

  def give(name, user, group)
    flunk "changing a file's owner needs root" unless Process.euid.zero?
    File.chown(user, group, path(name))
  end

  def test_a_new_report_has_the_strictest_mode_of_its_recordings_and_the_umask
    assert_equal "644", mode_after("report a.jsonl")
    assert_equal "640", mode_after("report a.jsonl", umask: 0o027)
    assert_equal "600", mode_after("report b.rbl")
    assert_equal "600", mode_after("report b.rbl --from 1")
    assert_equal "600", mode_after("report b.rbl a.jsonl")
    assert_equal "600", mode_after("diff a.jsonl b.rbl")
    assert_equal "600", mode_after("report -", stdin_data: read("a.jsonl"))
  end

  def test_a_group_can_read_it_only_if_that_group_can_read_every_recording
    give("b.rbl", nil, GROUP)
    chmod("b.rbl" => 0o640)
    rbloupe("report a.jsonl b.rbl -o both.html")

    assert_equal ["640", GROUP], [mode("both.html"), File.stat(path("both.html")).gid]
    chmod("a.jsonl" => 0o640)

    assert_equal "600", mode_after("report a.jsonl b.rbl")
  end

  def test_a_file_that_is_replaced_gains_no_reader
    names = %w[own.html grouped.html theirs.html].each { write(_1, "") }
    chmod("own.html" => 0o600, "grouped.html" => 0o640, "theirs.html" => 0o600)
    give("grouped.html", nil, GROUP)
    give("theirs.html", GROUP, GROUP)
    names.each { rbloupe("report a.jsonl -o #{_1}") }

    assert_equal(%w[600 640 600], names.map { mode(_1) })
    assert_equal GROUP, File.stat(path("grouped.html")).gid
  end

  def test_a_history_and_its_dashboard_are_as_private_as_the_recording
    FileUtils.cp("#{__dir__}/../../replay/ruby-3.4/recording.rbl", path("b.rbl"))
    { "private" => 0o600, "public" => 0o644 }.each do |folder, wanted|
      chmod("b.rbl" => wanted)
      %w[20200101 20200301].each do |date|
        rbloupe("history add b.rbl --name a --dir #{folder} --date #{date}")
      end
      rbloupe("history prune --dir #{folder}")
      rbloupe("history dashboard --dir #{folder}")

      assert_path_exists path("#{folder}/exit-reports/archive/202001/a_yjit.txt.gz")
      assert_equal [format("%o", wanted)], modes_in(folder)
    end
    assert_equal %w[700 755], [mode("private/json"), mode("public/json")]
  end
end
