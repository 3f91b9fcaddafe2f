# frozen_string_literal: true

# The .deb's unit under a real systemd, in a guest that CI has no time for:
#
#   make deb && sudo tools/in-systemd.sh 6.12 ruby tests/systemd/unit.rb
#
# With WITHOUT_SYS_ADMIN=1 it first gives up that capability, as sys-admin.conf describes.
abort "This changes the system. Run it with tools/in-systemd.sh." unless File.exist?("/rbloupe.deb")

require "net/http"
require_relative "../e2e/support/capabilities"

class UnitTest < TracingTest
  include Capabilities

  WORKLOAD = "overflows.rb"

  def systemctl(*words) = IO.popen(["systemctl", *words, "rbloupe"], &:read).chomp

  def get(path)
    Net::HTTP.start("127.0.0.1", 9436, read_timeout: 300) { _1.get(path) }
  rescue SystemCallError
    flunk `journalctl -u rbloupe` unless systemctl("show", "-P", "NRestarts") == "0"
  end

  def sampled(*pids)
    Rigs.wait_for("samples of #{pids}", seconds: 300) do
      processes = JSON.parse(get("/report.json").body)["processes"]
      found = pids.map { |pid| processes.find { _1["pid"] == pid && _1["samples"].positive? } }
      found if found.all?
    end
  end

  def test_it_is_off_until_started_and_then_serves_with_all_its_hardening
    assert_equal %w[disabled inactive], [systemctl("is-enabled"), systemctl("is-active")]
    assert_empty `systemd-analyze verify --man=no rbloupe.service 2>&1`
    do_without_sys_admin if ENV["WITHOUT_SYS_ADMIN"]
    systemctl("start")
    Rigs.wait_for("/healthz", seconds: 300) { get("/healthz")&.code == "200" }
    check_tracing
    systemctl("stop")

    assert_equal "success", systemctl("show", "-P", "Result")
    refute_empty Dir["/var/lib/rbloupe/*.rbl"]
  ensure
    system("journalctl", "--no-pager", "-o", "cat", "-u", "rbloupe")
  end

  def do_without_sys_admin
    File.write("/proc/sys/kernel/perf_event_paranoid", "2")
    FileUtils.mkdir_p(folder = "/etc/systemd/system/rbloupe.service.d")
    File.symlink(File::NULL, "#{folder}/sys-admin.conf")
    system("systemctl", "daemon-reload", exception: true)

    refute_includes systemctl("show", "-P", "AmbientCapabilities"), "sys_admin"
  end

  def check_tracing
    worker = start(as_user(TARGET_UID), any_ruby, YJIT, Rigs.workload(WORKLOAD), "forever")
    Containers.runc(*YJIT, "#{Containers::MOUNT}/#{WORKLOAD}", "forever",
                    ruby: Rubies.usual) do |box|
      assert_equal box.name, sampled(worker.pid, box.pid).last.dig("container", "name")
      assert_includes get("/metrics").body, box.name
      assert_includes get("/report.html").body, "Worker.work"
      Rigs.wait_for("exits", seconds: 300) { sampled(worker.pid, box.pid).all? { exits?(_1) } }
    end
  end
end
