# frozen_string_literal: true

require "etc"
require "timeout"
require_relative "../support/containers"
require_relative "../support/tracing"

# Which processes `record` and `ps` find, for each kind of target.
class TargetsTest < TracingTest
  WORK = /Worker\.work|\Awork /

  def pids(recording) = recording.processes.map { _1["pid"] }

  def ps(*words)
    output, errors, status = rbloupe("ps", "--json", words)

    assert_predicate status, :success?, errors
    JSON.parse(output)
  end

  def test_the_host_has_rubies_that_were_running_and_that_start_later
    before = start_worker(Rubies.path("debian12"))
    later = nil
    other = start("sleep", "60")
    result = recording("-r", 999) do |tracer|
      later = start_worker
      wait_until_attached(tracer, later.pid)
      work(before, later)
    end

    [before, later].each { assert_operator result.process(_1.pid)["samples"], :>, 20 }
    refute_includes pids(result), other.pid
  end

  def test_a_pid_has_its_descendants_and_no_others
    bystander = start_worker
    shell = start("sh", "-c", '"$@"; true', "sh", any_ruby, Rigs.workload("worker.rb"))
    child = Integer(shell.hear.split.last)
    second = start_worker
    result = recording("-r", 999, "-p", shell.pid, "-p", second.pid) do
      work(bystander, shell, second)
    end

    assert_equal [child, second.pid].sort, pids(result).sort
    assert_operator result.samples_in(WORK), :>, 40
  end

  def test_recording_ends_when_the_target_does
    worker = start_worker
    result = recording("-p", worker.pid) do |tracer|
      worker.finish
      Rigs.wait_for("rbloupe to end") { !File.exist?("/proc/#{tracer}") }
    end

    assert_predicate result.status, :success?
    assert result.json["complete"]
  end

  def test_a_command_gives_its_status_and_runs_as_the_user_who_called_sudo
    File.chmod(0o777, dir)
    sudo = { "SUDO_UID" => "65534", "SUDO_GID" => "65534" }
    output, _, status = Open3.capture3(sudo, RBLOUPE, "record", "--", Rubies.path("debian12"), "-e",
                                       "puts Process.uid; exit 7", chdir: dir)

    assert_equal [7, "65534"], [status.exitstatus, output.lines.first.chomp]
    assert_equal [[".html", 65_534], [".rbl", 65_534]],
                 Dir["#{dir}/*"].map { [File.extname(_1), File.stat(_1).uid] }.sort
  end

  def test_a_command_under_sudo_has_the_users_home_and_name
    user = Etc.getpwuid(65_534)
    { user.uid => [user.dir, user.name, user.name], 54_321 => [nil] * 3 }.each do |uid, expected|
      sudo = { "SUDO_UID" => uid.to_s, "SUDO_GID" => "65534",
               "HOME" => "/root", "USER" => "root", "LOGNAME" => "root" }
      ruby = [Rubies.path("debian12"), "-e", "p ENV.values_at(*%w[HOME USER LOGNAME])"]
      output, = Open3.capture3(sudo, RBLOUPE, "record", "--silent", "--", *ruby, chdir: dir)

      assert_equal expected.inspect, output.chomp
    end
  end

  def test_the_default_report_is_named_after_the_recording
    %w[a.rbl ./b.rbl .c].each do |name|
      rbloupe("record", "--raw-file", name, "--", any_ruby, "--disable-gems", "-e", "1", chdir: dir)
    end

    assert_equal %w[.c .c.html a.html a.rbl b.html b.rbl], Dir.children(dir).sort
  end

  # The command ends, and leaves a shell that runs `words` after a line on stdin.
  def leave_running(*words)
    shell = ["sh", "-c", 'exec 3<&0; (read -r line <&3; "$@"; true) &', "sh", *words]
    command = [RBLOUPE, "record", "--raw-file", "a.rbl", "--", *shell]
    Open3.popen3(*command, chdir: dir) do |input, _, errors, waiter|
      Timeout.timeout(60) { errors.find { _1.include?("The command has ended") } }
      yield input, waiter

      assert waiter.join(60), "rbloupe did not end"
      waiter.value
    end
  end

  def test_recording_goes_on_while_descendants_of_the_command_live
    status = leave_running(any_ruby, "-e", "$0 = 'daemon'") { |input, _| input.puts }

    assert_predicate status, :success?
    assert_equal "daemon", Recording.new("#{dir}/a.rbl").process["title"]
  end

  def test_an_interrupt_ends_the_wait_for_descendants
    assert_equal 1, leave_running("true") { |_, waiter| Process.kill("INT", waiter.pid) }.exitstatus
  end

  def with_cgroup
    root = ["/sys/fs/cgroup/unified", "/sys/fs/cgroup"].find { File.exist?("#{_1}/cgroup.procs") }
    Dir.mkdir(folder = File.join(root, File.basename(dir)))
    yield folder
  ensure
    File.read("#{folder}/cgroup.procs").split.each { File.write("#{root}/cgroup.procs", _1) }
    Dir.rmdir(folder)
  end

  def test_a_cgroup_has_its_rubies_and_no_others
    with_cgroup do |folder|
      enter = ["sh", "-c", "echo $$ >#{folder}/cgroup.procs && exec \"$@\"", "sh", any_ruby]
      inside = [start_worker(*enter)]
      result = recording("-r", 999, "--cgroup", folder) do
        inside << start_worker(*enter)
        work(*inside, start_worker)
      end

      assert_equal inside.map(&:pid), pids(result)
      listed = ps("--cgroup", "/#{File.basename(folder)}").map { _1["pid"] }

      assert_equal inside.map(&:pid).sort, listed.sort
    end
  end

  def in_container(runtime, ruby)
    Containers.public_send(runtime, "/mnt/host/worker.rb", "forever", ruby: ruby) do |container|
      Rigs.wait_for("the worker") { container.output.include?("ready") }
      yield container
    end
  end

  def assert_selects(container, by:)
    result = record("-r", 999, "-d", 0.5, "--container", by)
    expected = { "pid" => container.pid, "ns_pid" => 1 }

    refute_path_exists container.executable
    [result.process, *ps("--container", by)].each do |process|
      assert_equal expected, process.slice("pid", "ns_pid")
      assert_equal container.name, process.dig("container", "name")
      assert container.id.start_with?(process.dig("container", "id"))
    end
    assert_operator result.samples_in(%r{\AWorker\.work - /mnt/host/worker\.rb}), :>, 10
  end

  def test_containers_are_found_named_and_selected
    in_container(:runc, "debian13") do |runc|
      in_container(:podman, Rubies.any("4.0.6", "static")) do |podman|
        assert_selects runc, by: runc.name
        assert_selects podman, by: podman.name
        assert_selects podman, by: podman.id[0, 12]
      end
    end
  end

  # Through two overlays, one file looks like two to stat, and is one to a uprobe.
  def test_containers_of_one_image_do_not_count_each_others_exits
    ruby = Rubies.usual
    idle = ["--yjit", "-e", "puts 1; $stdout.flush; sleep"]
    Containers.runc(*idle, ruby: ruby) do |first|
      Rigs.wait_for("the first") { !first.output.empty? }
      result = recording("--exits", "exact") do
        waiting = ["--yjit", "-e", "load '/mnt/host/known_exits.rb'; #{idle.last}"]
        Containers.runc(*waiting, ruby: ruby, name: "#{first.name}-2") do |second|
          Rigs.wait_for("the second") { !second.output.empty? }
        end
      end
      second = result.processes.find { _1.dig("container", "name") == "#{first.name}-2" }

      assert_equal [100_000, true],
                   [second.dig("exits", "sites", 0, "count"), second.dig("exits", "exact")]
    end
  end

  def test_ps_shows_version_jit_and_title
    code = '$0 = "shop: worker 3"; puts RUBY_VERSION; $stdout.flush; $stdin.read'
    process = start(any_ruby, "--yjit", "-e", code)
    expected = { "pid" => process.pid, "ns_pid" => process.pid, "ruby" => process.hear,
                 "title" => "shop: worker 3", "jit" => "yjit" }

    assert_equal([expected], ps("-p", process.pid).map { _1.slice(*expected.keys) })
    assert_match(/#{process.pid} .*yjit.*shop: worker 3/, rbloupe("ps").first)
  end
end
