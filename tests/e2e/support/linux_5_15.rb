# frozen_string_literal: true

# Withholds from rbloupe the BPF helpers that came after Linux 5.15, on a kernel that has them.
module Linux515
  BTF = "/sys/kernel/btf/vmlinux"
  LAST_HELPER = 175 # bpf_task_pt_regs
  NO_HELPER = 9999
  CALL = [0x85].pack("L").freeze
  # The header of a relocatable ELF file for BPF, up to e_machine.
  BPF_OBJECT = ["\x7fELF", 2, 1, 1, 1, 247].pack("a4C3x9SS").freeze
  EXECUTABLE = 4 # SHF_EXECINSTR
  # What 5.15 has in place of each name in the kernel's types. Another case hides one.
  NAMES = %w[BPF_FUNC_loop BPF_FUNC_find_vma bpf_mem_alloc btf_trace_sched_prepare_exec]
          .to_h { [_1, _1.swapcase] }.merge("group_exec_task" => "group_exit_task").freeze

  module_function

  # Writes the kernel's types without those helpers, to be mounted over BTF.
  def write_types(path)
    types = File.binread(BTF)
    NAMES.each { |name, older| types.sub!("\0#{name}\0", "\0#{older}\0") }
    File.binwrite(path, types)
  end

  # Writes a copy of rbloupe whose calls of those helpers name one that no kernel has. The verifier
  # then refuses a program that can reach such a call, as it does on 5.15.
  def write_rbloupe(original, path)
    bytes = File.binread(original)
    newer_calls(bytes).each { bytes[_1 + 4, 4] = [NO_HELPER].pack("L") }
    File.binwrite(path, bytes, perm: 0o755)
  end

  def newer_calls(bytes)
    code_sections(bytes).flat_map do |section|
      section.step(8).select do |at|
        bytes.byteslice(at, 4) == CALL && bytes.unpack1("L", offset: at + 4) > LAST_HELPER
      end
    end
  end

  # Where the instructions of the BPF object in rbloupe are.
  def code_sections(bytes)
    object = bytes.index(BPF_OBJECT)
    table, count = bytes.unpack("x40Qx12S", offset: object)
    Array.new(count) { bytes.unpack("x8Qx8QQ", offset: object + table + (64 * _1)) }
         .select { |flags, _, _| flags.anybits?(EXECUTABLE) }
         .map { |_, start, size| (object + start)...(object + start + size) }
  end
end
