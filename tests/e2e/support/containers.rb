# frozen_string_literal: true

require "fileutils"
require "json"
require "open3"
require "securerandom"
require "tmpdir"
require_relative "rubies"

# Runs Ruby in real containers, on an overlay of the Debian 13 root and with no network.
#
#   Containers.podman("/mnt/host/spin.rb", mount: folder) { |container| container.pid }
#
# `mount` shows at /mnt/host. `ruby` is "debian13", the root's own /usr/bin/ruby3.3, or the name of
# another Ruby, which shows at /opt/app-ruby. The block starts once the process is that Ruby, and
# the container is removed when it ends.
module Containers
  MOUNT = "/mnt/host"
  RUBY_PREFIX = "/opt/app-ruby"
  PODMAN = %w[podman --runtime runc --cgroup-manager cgroupfs --events-backend file].freeze

  # `pid` is as the host sees it, and `output` returns what has been printed so far.
  Container = Struct.new(:id, :name, :pid, :executable, :reader) do
    def output = reader.call
  end

  class << self
    # runc has no names, so its id serves as both.
    def runc(*arguments, ruby: "debian13", mount: Rigs.workload(""), name: fresh_name)
      Dir.mktmpdir("rbloupe-runc") do |bundle|
        write_bundle(bundle, [executable(ruby), *arguments], ruby, mount)
        log = File.join(bundle, "output")
        run_detached(bundle, name, log)
        begin
          pid = JSON.parse(run("runc", "state", name)).fetch("pid")
          yield started(Container.new(name, name, pid, executable(ruby), -> { File.read(log) }))
        ensure
          run("runc", "delete", "--force", name)
        end
      end
    end

    def podman(*arguments, ruby: "debian13", mount: Rigs.workload(""), name: fresh_name)
      id = run(*PODMAN, "create", "--name", name, *podman_options(ruby, mount),
               executable(ruby), *arguments).strip
      run(*PODMAN, "start", id)
      pid = Integer(run(*PODMAN, "inspect", "--format", "{{.State.Pid}}", id))
      reader = -> { Open3.capture2e(*PODMAN, "logs", id).first }
      yield started(Container.new(id, name, pid, executable(ruby), reader))
    ensure
      run(*PODMAN, "rm", "--force", "--time", "0", id) if id
    end

    private

    def fresh_name = "rbloupe-test-#{SecureRandom.hex(4)}"

    def executable(ruby) = ruby == "debian13" ? "/usr/bin/ruby3.3" : "#{RUBY_PREFIX}/bin/ruby"

    def run(*command)
      output, errors, status = Open3.capture3(*command)
      status.success? ? output : raise("#{command.join(" ")} failed: #{errors}")
    end

    def started(container)
      Rigs.wait_for("Ruby in #{container.name}") do
        File.readlink("/proc/#{container.pid}/exe").end_with?(container.executable)
      end
      container
    rescue Errno::ENOENT, Errno::ESRCH
      raise "#{container.name} ended at once: #{container.output}"
    end

    # Podman's default limits are above the hard limits of some hosts.
    def podman_options(ruby, mount)
      volumes = ["#{mount}:#{MOUNT}"]
      volumes << "#{Rubies.prefix(ruby)}:#{RUBY_PREFIX}:O" unless ruby == "debian13"
      ["--network=none", "--log-driver=k8s-file", "--env=LANG=C.UTF-8",
       "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024",
       *volumes.map { |volume| "--volume=#{volume}" }, "--rootfs", "#{Rigs.folder("trixie")}:O"]
    end

    # The mounts are made in a namespace that ends with runc, so none is left on the host.
    def run_detached(bundle, name, log)
      script = 'mount -t overlay -o "$1" overlay rootfs && exec runc run --detach "$2"'
      options = "lowerdir=#{Rigs.folder("trixie")},upperdir=#{bundle}/upper,workdir=#{bundle}/work"
      system("unshare", "--mount", "sh", "-c", script, "sh", options, name,
             chdir: bundle, in: File::NULL, %i[out err] => log) ||
        raise("runc failed: #{File.read(log)}")
    end

    def write_bundle(bundle, command, ruby, mount)
      FileUtils.mkdir(%w[rootfs upper work empty].map { |folder| File.join(bundle, folder) })
      run("runc", "spec", "--bundle", bundle)
      file = File.join(bundle, "config.json")
      config = JSON.parse(File.read(file))
      config["root"]["readonly"] = false
      config["process"].merge!("terminal" => false, "args" => command)["env"] << "LANG=C.UTF-8"
      config["mounts"].concat(runc_mounts(bundle, ruby, mount))
      File.write(file, JSON.generate(config))
    end

    def runc_mounts(bundle, ruby, mount)
      mounts = [{ destination: MOUNT, type: "bind", source: mount, options: ["rbind"] }]
      return mounts if ruby == "debian13"

      mounts << { destination: RUBY_PREFIX, type: "overlay", source: "overlay",
                  options: ["lowerdir=#{Rubies.prefix(ruby)}:#{bundle}/empty"] }
    end
  end
end
