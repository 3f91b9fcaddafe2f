# frozen_string_literal: true

require_relative "../support/tracing"

# What cannot be traced gets one message, with the cause and the cure.
class FailuresTest < TracingTest
  def assert_fails(cause, cure, *words, through: [], binary: RBLOUPE)
    _, errors, status = Open3.capture3(*through, binary, "record", *words.map(&:to_s), chdir: dir)

    assert_equal 1, status.exitstatus, errors
    assert_match(/\Arbloupe: .*#{cause}.*\n  .*#{cure}.*\n\z/, errors.sub(/\ARecording.*\n/, ""))
  end

  def test_without_privileges
    File.chmod(0o777, dir)
    FileUtils.cp(RBLOUPE, dir)

    assert_fails(/cannot load BPF programs/, /sudo.*rbloupe doctor/, "-d", 1,
                 binary: "./rbloupe",
                 through: %w[setpriv --reuid 65534 --regid 65534 --clear-groups])
    assert_equal ["rbloupe"], Dir.children(dir)
  end

  def test_without_btf
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"',
            "sh"]

    assert_fails(/no BTF/, /CONFIG_DEBUG_INFO_BTF.*rbloupe doctor/, "-d", 1, through: hide)
  end

  def test_with_the_proc_of_another_pid_namespace
    assert_fails(/another pid namespace/, /Mount/, "--", any_ruby, "-e", 1,
                 through: %w[unshare --pid --fork])
  end

  def test_without_a_ruby
    assert_fails(/no Ruby process/, /rbloupe ps/, "-d", 0.1,
                 through: %w[unshare --pid --fork --mount-proc])
    assert_fails(/is not a Ruby process/, /rbloupe ps/, "-d", 0.1, "-p", start("sleep", "60").pid)
    assert_fails(/true started no Ruby/, /command/, "--", "true")
  end

  def test_with_an_unknown_target
    assert_fails(/no process 4194304/, /rbloupe ps/, "-p", 4_194_304)
    assert_fails(/no running container is called nobody/, /rbloupe ps/, "--container", "nobody")
    assert_fails(/no cgroup/, %r{/sys/fs/cgroup}, "--cgroup", "/no/such")
    assert_empty Dir.children(dir)
  end

  def test_with_a_command_that_is_not_there
    _, errors, status = rbloupe("record", "--", "no-such-program", chdir: dir)

    assert_equal 1, status.exitstatus
    assert_match(/^rbloupe: cannot run no-such-program: no such file/, errors)
    assert_empty Dir.children(dir)
  end

  # Gives the status, having checked that no file was made or changed.
  def record_over_old_files(*command, through: [])
    files = %w[a.html a.rbl].map { script("kept", _1) }
    words = %w[record --raw-file a.rbl --] + command
    _, errors, status = Open3.capture3(*through, RBLOUPE, *words, chdir: dir)

    assert_equal %w[a.html a.rbl], Dir.children(dir).sort, errors
    assert_equal(%w[kept kept], files.map { File.binread(_1) })
    status.exitstatus
  end

  def test_a_command_that_runs_no_ruby_leaves_existing_files_alone
    [%w[no-such-program], %w[./a.html], %w[env no-such-program]].each do |command|
      assert_equal 1, record_over_old_files(*command)
    end
  end

  # The signal is blocked and already waiting, as it is when it comes while the programs load.
  def test_a_signal_during_start_up_runs_nothing
    %w[INT TERM].each do |signal|
      through = ["env", "--block-signal=#{signal}", "bash", "-c",
                 "kill -#{signal} $$; exec \"$@\"", "bash"]

      assert_equal 128 + Signal.list[signal],
                   record_over_old_files("touch", "ran", through: through)
    end
  end

  # A copy of Debian's libruby that calls itself 9.9.2.
  def future_ruby
    library = File.binread("/usr/lib/x86_64-linux-gnu/libruby-3.1.so.3.1")
    File.binwrite(File.join(dir, "libruby-3.1.so.3.1"), library.gsub("3.1.2\0", "9.9.2\0"))
    ["env", "LD_LIBRARY_PATH=#{dir}", Rubies.path("debian12"), "--disable-gems"]
  end

  def test_an_unknown_version_is_refused_and_does_not_stop_the_others
    future = start_worker(*future_ruby)
    known = start_worker

    assert_fails(/Ruby 9\.9\.2 is not supported/, /2\.5 to 4\.0/, "-p", future.pid)
    result = recording("-r", 999, "-p", future.pid, "-p", known.pid) { work(future, known) }

    assert_operator result.process["samples"], :>, 20
    assert_match(/warning: cannot trace pid #{future.pid}.*9\.9\.2/, result.stderr)
  end
end
