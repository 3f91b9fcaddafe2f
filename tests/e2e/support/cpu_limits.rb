# frozen_string_literal: true

# Ways to leave processes short of CPU time.
module CpuLimits
  V1 = "/sys/fs/cgroup/cpu"
  V2 = "/sys/fs/cgroup"

  # Processes that start during the block share one CPU.
  def self.on_one_cpu
    allowed = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(.*)/, 1]
    allow(allowed[/\d+/])
    yield
  ensure
    allow(allowed)
  end

  def self.allow(cpus) = system("taskset", "-apc", cpus, Process.pid.to_s, out: File::NULL)
  private_class_method :allow

  # Keeps the processes to so many CPUs between them during the block, under cgroup v1 or v2.
  def self.holding(pids, cpus)
    root = File.exist?("#{V1}/cpu.cfs_quota_us") ? V1 : V2
    File.write("#{V2}/cgroup.subtree_control", "+cpu") if root == V2
    Dir.mkdir(group = File.join(root, "rbloupe-test-#{Process.pid}"))
    File.write(File.join(group, root == V1 ? "cpu.cfs_quota_us" : "cpu.max"),
               (cpus * 100_000).round)
    pids.each { File.write("#{group}/cgroup.procs", _1) }
    yield
  ensure
    File.readlines("#{group}/cgroup.procs").each { File.write("#{root}/cgroup.procs", _1) } if group
    Dir.rmdir(group) if group
  end
end
