# frozen_string_literal: true

# The DaemonSet and its scrape job against a real control plane on loopback. The test stands in for
# the scheduler and the kubelet: it runs `serve`, and tells the API server that the pod is up.
#
#   tools/rigs.sh kubernetes && ruby tests/kubernetes/cluster.rb
require "openssl"
require_relative "../e2e/support/scraping"
require_relative "../e2e/support/serving"

class ClusterTest < ScrapingTest
  NODES = { "web-1" => "arm64", "mainframe-1" => "s390x" }.freeze
  RUNNING = { phase: "Running", podIP: "127.0.0.1", podIPs: [{ ip: "127.0.0.1" }] }.freeze
  RATE = 'rbloupe_sample_rate_hertz{instance="web-1"}'
  SCRAPE = Rigs.tool("deploy/prometheus-kubernetes.yml")

  def test_a_pod_is_made_for_each_node_that_can_run_it_and_prometheus_scrapes_it
    start_control_plane
    NODES.each { |name, architecture| add_node(name, architecture) }
    kubectl("apply", "--validate=strict", "-f", Rigs.tool("deploy/daemonset.yaml"))
    pod = Rigs.wait_for("a pod") { pods.first }
    bind(pod)
    kubectl("-n", "rbloupe", "patch", "pod", pod.dig("metadata", "name"), "--subresource=status",
            "--type=merge", "-p", { status: RUNNING }.to_json)

    assert_equal(["web-1"], pods.map { _1.dig("spec", "nodeName") })
    assert_scraped pod.dig("spec", "containers", 0, "ports", 0, "containerPort")
  end

  private

  def tool(name) = program("kubernetes", "bin/#{name}")

  def kubectl(*words, **options)
    output_of(tool("kubectl"), "--kubeconfig", @kubeconfig, *words, **options)
  end

  def pods = JSON.parse(kubectl("-n", "rbloupe", "get", "pods", "-o", "json"))["items"]

  # As the scheduler would, to the node that the DaemonSet's controller has asked for.
  def bind(pod)
    node = pod.dig("spec", "affinity", "nodeAffinity").to_json[/"values":\["(.*?)"/, 1]
    binding = { apiVersion: "v1", kind: "Binding", metadata: pod["metadata"].slice("name"),
                target: { kind: "Node", name: node } }
    kubectl("-n", "rbloupe", "create", "-f", "-", stdin_data: binding.to_json)
  end

  def add_node(name, architecture)
    labels = { "kubernetes.io/os": "linux", "kubernetes.io/arch": architecture }
    node = { apiVersion: "v1", kind: "Node", metadata: { name: name, labels: labels } }
    kubectl("create", "-f", "-", stdin_data: node.to_json)
  end

  def assert_scraped(pod_port)
    token = script("secret", "token")
    Serving.run("--listen", pod_port, "--token-file", token) do
      port = start_prometheus(SCRAPE, tool("prometheus")) do |job|
        job["kubernetes_sd_configs"].first["kubeconfig_file"] = @kubeconfig
      end
      rate = Rigs.wait_for("a scrape") { query(port, RATE) }

      assert_equal [19, 1], [rate, query(port, "count(up)")]
    end
  end

  def start_quietly(name, *words)
    start("sh", "-c", 'exec "$@" 2>/dev/null', "-", tool(name), *words)
  end

  def start_etcd
    client, peer = Array.new(2) { "http://127.0.0.1:#{free_port}" }
    start_quietly("etcd", "--data-dir=#{dir}/etcd", "--listen-client-urls=#{client}",
                  "--advertise-client-urls=#{client}", "--listen-peer-urls=#{peer}")
    client
  end

  def start_control_plane
    key = script(OpenSSL::PKey::RSA.new(2048).to_pem, "key")
    start_quietly("kube-apiserver", "--etcd-servers=#{start_etcd}", "--cert-dir=#{dir}",
                  "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                  "--secure-port=#{port = free_port}", "--endpoint-reconciler-type=none",
                  "--token-auth-file=#{script("admin,admin,1,system:masters", "users")}",
                  "--service-account-key-file=#{key}", "--service-account-signing-key-file=#{key}",
                  "--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24")
    @kubeconfig = script(kubeconfig(port).to_json, "kubeconfig")
    Rigs.wait_for("the API server") do
      system(tool("kubectl"), "--kubeconfig", @kubeconfig, "--cache-dir", dir, "get", "--raw",
             "/readyz", %i[out err] => File::NULL)
    end
    start_quietly("kube-controller-manager", "--kubeconfig=#{@kubeconfig}", "--secure-port=0",
                  "--leader-elect=false", "--controllers=daemonset,serviceaccount")
  end

  def kubeconfig(port)
    cluster = { server: "https://127.0.0.1:#{port}", "certificate-authority": "#{dir}/apiserver.crt" }
    { apiVersion: "v1", kind: "Config", "current-context": "test",
      clusters: [{ name: "test", cluster: cluster }],
      users: [{ name: "test", user: { token: "admin" } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }] }
  end
end
