# frozen_string_literal: true

require_relative "support/tracing"

# From Linux 6.13, a uprobe program that gets a per-CPU stack can crash the kernel.
class UprobeSafetyTest < TracingTest
  # mov r9, imm64; add r9, gs:[offset]: how the kernel's JIT sets up that stack.
  PER_CPU_STACK = /\x49\xb9.{8}\x65\x4c\x03\x0c\x25/mn
  SYS_BPF = 321
  PROG_GET_FD_BY_ID = 13
  OBJ_GET_INFO_BY_FD = 15

  def bpftool(*words)
    output, status = Open3.capture2({ "PATH" => "#{ENV.fetch("PATH")}:/usr/sbin" }, "bpftool", *words)
    status.success? ? output : flunk("bpftool #{words.join(" ")} failed")
  end

  def bpf(command, attributes)
    syscall(SYS_BPF, command, [attributes].pack("P").unpack1("Q"), attributes.bytesize)
  end

  # Debian's bpftool cannot dump this. In struct bpf_prog_info, its size is at 16 and it is at 24.
  def machine_code(id)
    program = IO.for_fd(bpf(PROG_GET_FD_BY_ID, [id].pack("Lx8")))
    code = "\0".b * (1 << 20)
    info = [code.bytesize, code].pack("x16Lx4P")
    bpf(OBJ_GET_INFO_BY_FD, [program.fileno, info.bytesize, info].pack("LLP"))
    program.close
    code.byteslice(0, info.unpack1("x16L"))
  end

  def loaded_programs(pid)
    ids = Dir["/proc/#{pid}/fdinfo/*"].filter_map do |file|
      File.read(file)[/^prog_id:\s*(\d+)/, 1]
    rescue Errno::ENOENT
      nil # rbloupe has closed that descriptor.
    end
    ids.uniq.map do |id|
      JSON.parse(bpftool("-j", "prog", "show", "id", id))
          .merge("text" => bpftool("prog", "dump", "xlated", "id", id),
                 "code" => machine_code(Integer(id)))
    end
  end

  def test_every_uprobe_program_has_a_tail_call_and_keeps_the_ordinary_stack
    programs = nil
    recording("--exits", "exact", "--wall") { |pid| programs = loaded_programs(pid) }
    uprobes, others = programs.partition { _1["type"] == "kprobe" }
    in_source = Dir[File.join(Rigs::CHECKOUT, "bpf/*.c")].sum { File.read(_1).scan('SEC("uprobe').size }

    assert_equal in_source, uprobes.size
    uprobes.each do |program|
      assert_match(/call bpf_tail_call/, program["text"], program["name"])
      refute program["code"].match?(PER_CPU_STACK), program["name"]
    end
    # Where the kernel has such stacks, other programs show that the pattern finds them.
    assert_equal(File.binread("/sys/kernel/btf/vmlinux").include?("priv_stack_mode"),
                 others.any? { _1["code"].match?(PER_CPU_STACK) })
  end
end
