# frozen_string_literal: true

require_relative "containers"
require_relative "tracing"

# Finds what rbloupe can do as a user who has only some capabilities. For a TracingTest.
module Capabilities
  UNIT = File.join(Rigs::CHECKOUT, "tools/deploy/rbloupe.service")
  TRACER_UID = 64_001
  TARGET_UID = 64_002
  YJIT = %w[--disable-gems --yjit].freeze

  def self.of_unit(key = "AmbientCapabilities")
    File.read(UNIT).scan(/^#{key}=(.*)/).join(" ").split.map { _1.delete_prefix("CAP_") }
  end

  def as_user(uid, capabilities = [])
    set = ["-all", *capabilities.map { "+#{_1.downcase}" }].join(",")
    %W[setpriv --reuid=#{uid} --regid=#{uid} --clear-groups --no-new-privs --bounding-set=#{set}
       --inh-caps=#{set} --ambient-caps=#{set}]
  end

  # Gives each ability with true or false. Fails if rbloupe does not start.
  def abilities(capabilities, *options)
    File.chown(TRACER_UID, TRACER_UID, dir)
    # Other users may be unable to read the checkout.
    FileUtils.install(%w[overflows.rb worker.rb].map { Rigs.workload(_1) }, dir, mode: 0o644)
    ruby = Rubies.usual
    Containers.runc(*YJIT, "#{Containers::MOUNT}/overflows.rb", "forever", ruby: ruby) do |box|
      Rigs.wait_for("the container's Ruby") { box.output.include?("ready") }
      trace_with(capabilities, options, box)
    end
  end

  private

  def trace_with(capabilities, options, box)
    workers = { other_user: start_as_target(any_ruby), deleted_binary: start_deleted_ruby }
    nice = nil
    result = recording(options, "--budget", 20, "-p", Process.pid, "-p", box.pid,
                       through: as_user(TRACER_UID, capabilities)) do |tracer|
      workers[:started_later] = start_as_target(copy_of_ruby)
      wait_for_later_ruby(tracer, workers)
      2.times { work(*workers.values) }
      nice = Process.getpriority(Process::PRIO_PROCESS, tracer)
    end
    judge(result, box, workers).merge(priority: nice == -15)
  ensure
    workers&.each_value(&:finish)
  end

  def follows?(tracer, worker)
    Dir["/proc/#{tracer}/fd/*"].any? { File.identical?(_1, "/proc/#{worker.pid}/mem") }
  end

  # One that cannot read this user's first Ruby will not read the next. A guest is slow at it.
  def wait_for_later_ruby(tracer, workers)
    return unless follows?(tracer, workers[:other_user])

    Rigs.wait_for("the later Ruby", seconds: 300) { follows?(tracer, workers[:started_later]) }
  end

  def judge(result, box, workers)
    pids = workers.transform_values(&:pid).merge(container: box.pid)
    seen = pids.transform_values { |pid| result.with_pid(pid).first || {} }
    seen.transform_values { _1["samples"].to_i.positive? }.merge(
      exits: exits?(seen[:other_user]), container_exits: exits?(seen[:container]),
      container_name: seen[:container].dig("container", "name") == box.name
    )
  end

  def exits?(process) = process.dig("exits", "sites").to_a.any? { _1["method"] == "Cart#total" }

  def start_as_target(ruby)
    start(as_user(TARGET_UID), ruby, YJIT, "#{dir}/overflows.rb").tap(&:hear)
  end

  # As after an upgrade of its package.
  def start_deleted_ruby
    ruby = copy_of_ruby
    start_as_target(ruby).tap { FileUtils.rm_r(File.dirname(ruby, 2)) }
  end

  # Its VM is in a file that nothing has run yet, in a folder that only its user may enter.
  def copy_of_ruby
    prefix = Dir.mktmpdir("ruby", dir)
    File.chown(TARGET_UID, TARGET_UID, prefix)
    libraries = Dir["#{File.dirname(any_ruby, 2)}/lib/*"]
    vm, rest = libraries.partition { File.basename(_1).start_with?("libruby.so") }
    FileUtils.mkdir(["#{prefix}/bin", "#{prefix}/lib"])
    FileUtils.ln_s(rest, "#{prefix}/lib")
    FileUtils.cp_r(vm, "#{prefix}/lib", dereference_root: false)
    FileUtils.cp(any_ruby, "#{prefix}/bin", preserve: true)
    "#{prefix}/bin/ruby"
  end
end
