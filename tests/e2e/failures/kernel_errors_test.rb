# frozen_string_literal: true

require_relative "../support/capabilities"

# When the kernel refuses a step, the message has the true cause and its cure.
class KernelErrorsTest < TracingTest
  include Capabilities

  OBJECT = File.join(File.dirname(RBLOUPE), "bpf/rbloupe.o")
  BTF = "/sys/kernel/btf/vmlinux"
  READ_UNSET_REGISTER = [0xbf, 0x50, 0, 0].pack("CCsl") # r0 = r5
  CALL_SYS_BPF = [0x85, 0, 0, 166].pack("CCsl") # No kernel gives that helper to a sampler.
  # Runs a command under a seccomp filter that has one action for one system call.
  FILTER = <<~RUBY
    call, action = ARGV.shift(2).map { Integer(_1) }
    rules = [0x20, 0, 0, 0, 0x15, 0, 1, call, 6, 0, 0, action, 6, 0, 0, 0x7fff0000].pack("SCCL" * 4)
    program = [4, rules].pack("Sx6P")
    syscall(157, 22, 2, [program].pack("P").unpack1("Q"))
    exec(*ARGV)
  RUBY

  def setup
    super
    File.chmod(0o777, dir)
    FileUtils.cp(RBLOUPE, dir)
  end

  def test_too_few_descriptors_are_named_whichever_call_runs_out
    [12, 13, 14, 20, 32, 40].each do |limit|
      assert_says(/limit of #{limit} open files/, /`ulimit -n 65536`/, under("-n", limit))
    end
  end

  # A cgroup's limit more often kills than refuses, so a filter gives ENOMEM in its place.
  def test_too_little_memory_is_named
    assert_says(/not enough memory/, /memory limit.*--limit/, filtered(321, 0x5000c))
  end

  def test_each_missing_capability_is_named
    assert_says(/: CAP_BPF is missing/, /sudo/, as_user(TRACER_UID, %w[PERFMON]))
    assert_says(/: CAP_PERFMON is missing/, /sudo/, as_user(TRACER_UID, %w[BPF]))
    assert_says(/CAP_BPF and CAP_PERFMON are missing/, /sudo/, as_user(TRACER_UID))
    assert_says(/user namespace/, /host's root/, %w[unshare --user --map-root-user])
  end

  def test_a_seccomp_filter_is_named_whether_it_refuses_or_kills
    assert_says(/seccomp filter blocks bpf/, /SystemCallFilter/, filtered(321, 0x50001))
    assert_says(/seccomp filter blocks bpf/, /SystemCallFilter/, filtered(321, 0x80000000))
    assert_says(/filter blocks perf_event_open/, /SystemCallFilter/, filtered(298, 0x50026))
  end

  def test_a_missing_helper_is_named
    start_sampler_with(CALL_SYS_BPF)

    assert_says(/this kernel lacks the BPF helper bpf_sys_bpf/, /Linux 5.15/)
  end

  def test_lockdown_and_a_bpf_jit_that_is_off_are_named
    start_sampler_with(READ_UNSET_REGISTER)
    script("none integrity [confidentiality]\n", "lockdown")
    script("0\n", "jit")

    assert_says(/lockdown=confidentiality/, /lockdown=integrity/,
                mounting(".", "/sys/kernel/security"))
    assert_says(/BPF JIT is off/, /bpf_jit_enable=1/,
                mounting("jit", "/proc/sys/net/core/bpf_jit_enable"))
  end

  def test_a_missing_tracepoint_is_named
    assert_says(/this kernel lacks the tracepoint signal_deliver/, /Linux 5.15/,
                without_name("btf_trace_signal_deliver"))
  end

  def test_a_missing_field_is_named
    assert_says(/this kernel lacks a field that on_signal reads: .*task_struct.sas_ss_s/,
                /Linux 5.15/, without_name("sas_ss_sp"))
  end

  def test_a_rejected_program_is_rbloupes_own_fault_in_every_command
    start_sampler_with(READ_UNSET_REGISTER)
    clang = File.read(File.join(File.dirname(RBLOUPE), "CLANG.version"))[/version ([\d.]+)/, 1]
    cause = /the verifier rejected on_sample, as clang #{clang} built it: .*r0 = r5.*R5 !read_ok/

    [%w[record -d 0.05], %w[top -n 1], %w[serve --listen 0]].each do |words|
      refute_match(/kernel|Linux/, assert_says(cause, /fault in rbloupe/, [], words))
    end
    assert_match cause, sampling_verdict["finding"]
    assert_match(/fault in rbloupe/, sampling_verdict["cure"])
  end

  def test_doctor_gives_a_limit_its_own_cure
    assert_match(/ulimit -n/, sampling_verdict(under("-n", 20))["cure"])
  end

  def test_doctor_raises_a_soft_limit_as_a_recording_does
    assert_equal "ok", sampling_verdict(under("-Sn", 20))["status"]
  end

  private

  def target = @target ||= start_worker(any_ruby, "--disable-gems").pid.to_s

  def assert_says(cause, cure, through = [], words = %w[record -d 0.05])
    _, errors, status = Open3.capture3(*through, "./rbloupe", *words, "-p", target, chdir: dir)

    assert_equal 1, status.exitstatus, errors
    assert_match(/^rbloupe: cannot .*#{cause}.*\n  .*#{cure}.*\n\z/, errors)
    errors
  end

  def sampling_verdict(through = [])
    text, = Open3.capture2(*through, "./rbloupe", "doctor", "--json", "-p", target, chdir: dir)
    JSON.parse(text).dig("host", "sampling")
  end

  def under(option, limit) = ["sh", "-c", "ulimit #{option} #{limit} && exec \"$@\"", "sh"]

  def filtered(call, action) = [any_ruby, "--disable-gems", "-e", FILTER, call.to_s, action.to_s]

  def mounting(file, place)
    ["unshare", "--mount", "sh", "-c", "mount --bind #{file} #{place} && exec \"$@\"", "sh"]
  end

  # The kernel's BTF, as the command sees it, has another name in place of this one.
  def without_name(name)
    File.binwrite("#{dir}/btf", File.binread(BTF).sub("\0#{name}\0", "\0#{name.swapcase}\0"))
    mounting("btf", BTF)
  end

  # Replaces the first instruction of on_sample in the test's copy of rbloupe.
  def start_sampler_with(instruction)
    sections = IO.popen(["readelf", "--section-headers", "--wide", OBJECT], &:read)
    offset = sections[/ perf_event +PROGBITS +\h+ (\h+)/, 1].hex
    File.binwrite("#{dir}/rbloupe", instruction,
                  File.binread(RBLOUPE).index(File.binread(OBJECT)) + offset)
  end
end
