# frozen_string_literal: true

require "yaml"
require_relative "containers"

# The DaemonSet's container under `podman run`, since Podman 4.3's `kube play` ignores hostPID. Its
# image is the Containerfile's last stage, in a store of its own. It has no network but loopback.
class Pod
  DEPLOY = File.join(Rigs::CHECKOUT, "tools/deploy")
  SETNS = 308
  TOKEN = "a-token-for-this-test"
  # Podman stands in for CRI-O, whose files are in another place.
  HOST_PATHS = { "crio" => "/var/lib/containers/storage/overlay-containers",
                 "tracefs" => "/sys/kernel/tracing" }.freeze

  def self.daemonset
    YAML.load_stream(File.read("#{DEPLOY}/daemonset.yaml")).find { _1["kind"] == "DaemonSet" }
  end

  # The arguments that the file offers in comments.
  def self.push_settings = File.read("#{DEPLOY}/daemonset.yaml").scan(/^ *# - (--\S+)$/).flatten

  def self.play(folder, *arguments)
    pod = new(folder)
    pod.build_image
    pod.start(arguments)
    yield pod
  ensure
    pod.remove
  end

  def initialize(folder)
    @folder = folder
    @spec = Pod.daemonset.dig("spec", "template", "spec")
    @container = @spec.fetch("containers").first
  end

  # This machine's files stand in for those of the first stage.
  def build_image
    stage = File.read("#{DEPLOY}/Containerfile")[/^FROM scratch.*/m]
    stage.scan(/--from=build (\S+)/).flatten.each do |path|
      FileUtils.mkdir_p(File.dirname(copy = "#{@folder}/context#{path}"))
      FileUtils.cp_r(path.sub(%r{\A/src}, Rigs::CHECKOUT), copy, preserve: true)
    end
    File.write("#{@folder}/context/Containerfile", stage.gsub("--from=build /", ""))
    podman("build", "--quiet", "--pull-never", "--tag", @container["image"], "#{@folder}/context")
  end

  def start(arguments)
    words = @container["args"].map { _1.sub("$(NODE_NAME)", "node").sub("0.0.0.0", "127.0.0.1") }
    podman("run", "--detach", "--name=pod", "--pull=never", "--network=none",
           *%w[pyroscope collector].map { "--add-host=#{_1}.monitoring:127.0.0.1" },
           "--log-driver=k8s-file", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024",
           *security, *volumes, @container["image"], *words, *arguments)
    @pid = Integer(podman("inspect", "--format", "{{.State.Pid}}", "pod"))
    Rigs.wait_for("the pod to be ready") do
      raise "the pod has ended: #{podman("logs", "pod")}" unless File.exist?("/proc/#{@pid}")

      get(@container.dig("readinessProbe", "httpGet", "path"), token: nil).first == 200
    end
  end

  # Gives the status and the body.
  def get(path, token: TOKEN, uid: 0)
    port = @container.dig("ports", 0, "containerPort")
    output, = Open3.capture2("nsenter", "--net=/proc/#{@pid}/ns/net", "--setuid=#{uid}",
                             "curl", "--disable", "--silent", "--noproxy", "*",
                             "--write-out", "%{http_code}", # rubocop:disable Style/FormatStringToken
                             *(["--oauth2-bearer", token] if token), "http://127.0.0.1:#{port}#{path}")
    [output[-3..].to_i, output[...-3]]
  end

  # Sockets that the block makes are on the pod's loopback.
  def in_its_network
    File.open("/proc/thread-self/ns/net") do |own|
      File.open("/proc/#{@pid}/ns/net") { syscall(SETNS, _1.fileno, 0) }
      yield
    ensure
      syscall(SETNS, own.fileno, 0)
    end
  end

  def uids_of_children
    `ps -o comm=,uid= --ppid #{@pid}`.lines.to_h(&:split).transform_values(&:to_i)
  end

  # Gives its exit status.
  def stop
    podman("stop", "--time=60", "pod")
    Integer(podman("inspect", "--format", "{{.State.ExitCode}}", "pod"))
  end

  def remove = podman("rm", "--force", "--ignore", "--time=0", "pod")

  private

  def podman(*words)
    output, status = Open3.capture2e(*Containers::PODMAN, "--storage-driver=vfs",
                                     "--root=#{@folder}/store", "--runroot=#{@folder}/run", *words)
    status.success? ? output : raise("podman #{words.first} failed: #{output}")
  end

  def security
    context = @container.fetch("securityContext")
    { "--pid=host" => @spec["hostPID"], "--read-only" => context["readOnlyRootFilesystem"],
      "--security-opt=no-new-privileges" => !context["allowPrivilegeEscalation"],
      "--security-opt=seccomp=unconfined" => context.dig("seccompProfile", "type") == "Unconfined" }
      .select { |_, wanted| wanted }.keys +
      %w[add drop].map { "--cap-#{_1}=#{context.dig("capabilities", _1).join(",")}" } +
      ["--user=#{context["runAsUser"]}", "--read-only-tmpfs=false",
       "--memory=#{@container.dig("resources", "limits", "memory").delete_suffix("i")}"]
  end

  def volumes
    @container["volumeMounts"].map do |mount|
      source = HOST_PATHS.fetch(mount["name"]) { FileUtils.mkdir("#{@folder}/#{_1}").first }
      keys = mount["name"] == "token" ? %w[token pyroscope] : []
      keys.each { File.write("#{source}/#{_1}", "#{TOKEN}\n", perm: 0o400) }
      "--volume=#{source}:#{mount["mountPath"]}:#{mount["readOnly"] ? "ro" : "rw"}"
    end
  end
end
