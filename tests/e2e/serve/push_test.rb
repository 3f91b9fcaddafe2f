# frozen_string_literal: true

require_relative "../support/push/outage"
require_relative "../support/tracing"

# `serve` pushing what it traces. tools/soak/push.rb has the outages at full length.
class PushTest < TracingTest
  SECRET = "hunter2-9f8e7d"

  def test_a_live_rubys_profiles_arrive_from_a_process_without_privileges_up_to_the_last_sample
    worker = start_worker
    File.write("#{dir}/token", SECRET, perm: 0o400)
    Push::Receiver.run do |receiver|
      shown = nil
      Serving.run("-p", worker.pid, "--rate", 199, "--wall", "--allocations", "--verbose",
                  "--dir", "#{dir}/kept", "--host-name", "node", receiver.options,
                  "--otlp-credentials", "#{dir}/token") do |serving|
        Rigs.wait_for("allocations") { work(worker) && allocations?(serving) }
        assert_only_the_server_can_push(serving)
        shown = serving.log + serving.body("/metrics")
      end

      assert_all_arrived(receiver)
      refute_includes shown + rbloupe("convert", Dir["#{dir}/kept/*"], "-").first.b, SECRET
    end
  end

  def test_variables_alone_start_nothing
    worker = start_worker
    Push::Receiver.run do |receiver|
      env = ["env", "OTEL_EXPORTER_OTLP_ENDPOINT=#{receiver.url}", "OTEL_PROFILES_EXPORTER=otlp",
             "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT=#{receiver.url}", "OTEL_RESOURCE_ATTRIBUTES=%"]
      Serving.run("-p", worker.pid, through: env) do |serving|
        Rigs.wait_for("samples") { work(worker) && serving.metric("samples_total")&.positive? }

        refute_includes File.read("/proc/#{serving.server_pid}/maps"), "libcurl"
        refute_includes serving.body("/metrics"), "rbloupe_push"
      end

      assert_empty receiver.requests
    end
  end

  def test_in_each_kind_of_outage_every_sample_is_delivered_or_counted
    ruby = start(any_ruby, "-e", Push::Outage::WORKLOAD).tap(&:hear)
    options = %w[--push-queue 1K --exits off]
    problems = Push::Outage.of_each_kind(ruby.pid, options, slowness: -> { 600 }) do |outages|
      outages.each { |outage| Rigs.wait_for("drops after #{outage.fault}") { outage.dropping? } }
      outages.each(&:mend)
    end

    assert_empty problems
  end

  def test_the_static_binary_says_that_it_cannot_push
    system("make", "-s", "static", chdir: Rigs::CHECKOUT, exception: true)
    Push::Receiver.run(down: true) do |receiver|
      output, status = Open3.capture2e("#{Rigs::CHECKOUT}/build/rbloupe-static", "serve",
                                       "--listen=0", "-p#{start_worker.pid}", *receiver.options)

      assert_equal 1, status.exitstatus
      assert_match(/\Arbloupe: cannot push .* static binary.*\n.*make deb.*\n\z/, output)
    end
  end

  private

  def allocations?(serving) = serving.report.dig("processes", 0, "allocations", "sites")&.any?

  def assert_only_the_server_can_push(serving)
    threads = Dir["/proc/#{serving.server_pid}/task/*/status"].map { File.read(_1) }

    assert_equal 2, threads.grep(/^Name:\trbloupe-push$/).size
    threads.each { assert_match(/^Uid:\t65534.*^CapPrm:\t0+$.*^NoNewPrivs:\t1/m, _1) }
    refute_includes File.read("/proc/#{serving.pid}/maps"), "libcurl"
  end

  def assert_all_arrived(receiver)
    recorded = Recording.new("#{dir}/kept").stacks("--source", "cpu").values.sum
    Push::PROTOCOLS.each_key do |to|
      profiles = receiver.profiles(to)

      assert_equal recorded, receiver.cpu_samples(to)
      assert_empty %w[cpu wall alloc_objects alloc_space] - profiles.map { _1.type.split(":")[1] }
      assert_equal [%w[worker.rb node]], profiles.map { _1.labels.values.first(2) }.uniq
      assert_in_delta Time.now.to_i, profiles.first.unix_ns / (10**9), 600
      refute_empty profiles.first.samples.flat_map(&:stack).grep(/\AWorker\.work - /)
    end
  end
end
