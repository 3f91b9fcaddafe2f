# frozen_string_literal: true

require_relative "../support/capabilities"
require_relative "../support/pod"
require_relative "../support/push/receiver"

# The files in tools/deploy. tests/systemd/unit.rb runs the unit itself.
class DeployTest < TracingTest
  include Capabilities

  def test_the_units_capabilities_are_enough
    lost = abilities(Capabilities.of_unit).reject { |_, works| works }.keys

    assert_empty lost
  end

  def test_the_unit_the_daemonset_and_the_docs_name_the_same_capabilities
    set = Capabilities.of_unit
    context = Pod.daemonset.dig("spec", "template", "spec", "containers", 0, "securityContext")
    page = File.join(Rigs::CHECKOUT, "docs/reference/supported-systems.md")

    assert_equal set, Capabilities.of_unit("CapabilityBoundingSet")
    assert_equal set, context.dig("capabilities", "add") - %w[SETUID SETGID]
    assert_equal set, File.read(page, encoding: "UTF-8").scan(/^\| `CAP_(\w+)` \|/).flatten
  end

  def test_the_daemonsets_pod_serves_another_containers_ruby_from_the_images_last_stage
    play do |pod, box|
      process = Rigs.wait_for("samples") do
        JSON.parse(pod.get("/report.json").last)["processes"].find { _1["samples"].positive? }
      end

      assert_equal [box.pid, box.name], [process["pid"], process.dig("container", "name")]
      assert_equal 200, pod.get("/metrics", token: nil, uid: TARGET_UID).first
      assert_equal 401, pod.get("/report.json", token: nil, uid: TARGET_UID).first
      assert_equal 200, pod.get("/report.json", uid: TARGET_UID).first
      assert_equal [65_534], pod.uids_of_children.except("probe-keeper").values
      assert_equal 0, pod.stop
    end
  end

  def test_the_pod_pushes_with_the_settings_that_the_daemonset_offers
    play(*Pod.push_settings, "--rotate=2s") do |pod, box|
      receivers = pod.in_its_network { [4318, 4040].map { Push::Receiver.new(port: _1) } }
      otlp, pyroscope = receivers.zip(Push::PROTOCOLS.keys).map do |receiver, to|
        Rigs.wait_for("a push") { receiver.tap(&:check).taken(to).first }
      end

      assert_equal ["shop", nil], otlp.headers.values_at("x-scope-orgid", "authorization")
      assert_equal "Bearer #{Pod::TOKEN}", pyroscope.headers["authorization"]
      assert_equal [box.name, "node", "production"],
                   pyroscope.content.profiles.first.labels.values_at("container", "host", "cluster")
    ensure
      receivers&.each(&:close)
    end
  end

  def test_the_image_has_certificates_and_the_notices_of_its_libraries
    titles = File.read("#{image}/NOTICES", encoding: "UTF-8").scan(/^======== (\S+)/).flatten

    assert_empty %w[rbloupe glibc libbpf curl openssl ca-certificates LGPL-3] - titles
    assert_includes File.read("#{image}/etc/ssl/certs/ca-certificates.crt"), "BEGIN CERTIFICATE"
  end

  private

  def image
    @image ||= system("make", "-s", "image", chdir: Rigs::CHECKOUT, exception: true)
               .then { File.join(Rigs::CHECKOUT, "build/image") }
  end

  def play(*arguments)
    image
    Containers.podman("#{Containers::MOUNT}/worker.rb", "forever") do |box|
      Pod.play(dir, "--container", box.name, *arguments) { yield _1, box }
    end
  end
end
