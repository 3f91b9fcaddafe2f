# frozen_string_literal: true

require_relative "../support/loaded_programs"
require_relative "../support/tracing"

# From Linux 6.13, a uprobe program that gets a per-CPU stack can crash the kernel.
class UprobeSafetyTest < TracingTest
  include LoadedPrograms

  # mov r9, imm64; add r9, gs:[offset]: how the kernel's JIT sets up that stack.
  PER_CPU_STACK = /\x49\xb9.{8}\x65\x4c\x03\x0c\x25/mn

  def test_every_uprobe_program_has_a_tail_call_and_keeps_the_ordinary_stack
    programs = nil
    recording(%w[--exits exact --wall --allocations --compiles *], "-p", start_worker.pid) do |pid|
      programs = loaded_programs(pid)
    end
    uprobes, others = programs.partition { _1["type"] == "kprobe" }
    sources = Dir[File.join(Rigs::CHECKOUT, "bpf/**/*.c")]
    in_source = sources.sum { File.read(_1).scan('SEC("uprobe').size }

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
