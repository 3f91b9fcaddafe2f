# frozen_string_literal: true

# The BPF programs that a process has loaded, as the kernel holds them.
module LoadedPrograms
  SYS_BPF = 321
  PROG_GET_FD_BY_ID = 13
  OBJ_GET_INFO_BY_FD = 15

  def bpftool(*words)
    environment = { "PATH" => "#{ENV.fetch("PATH")}:/usr/sbin" }
    output, status = Open3.capture2(environment, "bpftool", *words)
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
end
