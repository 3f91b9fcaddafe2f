# frozen_string_literal: true

require_relative "../support/tracing"

# `make` names a tool that cannot build rbloupe before it compiles anything. The unfit tools are
# stand-in scripts.
class ToolchainTest < TracingTest
  WRAPPER = 'echo "WARNING: bpftool not found for kernel 6.8.0-31" >&2; exit 2'
  OBJECT = "bpf/invalidations.bpf.o"
  RECENT = File.read(Rigs.tool("packages.txt"))[/^test +(clang-\d+) /, 1]

  def test_an_old_clang_is_named
    assert_named(/clang is version 11, .* 12 or later\n.*make CLANG=/,
                 "CLANG=#{stand_in("clang", "echo 11")}")
  end

  def test_a_clang_without_the_bpf_target_is_named
    clang = stand_in("clang", 'case "$*" in *"-target bpf"*) exit 1 ;; esac; exec clang "$@"')

    assert_named(/without the BPF target\n.*make CLANG=/, "CLANG=#{clang}")
  end

  def test_an_old_libbpf_is_named
    script("Name: libbpf\nDescription: old\nVersion: 0.5.0\n", "libbpf.pc")

    assert_named(/libbpf is version 0.5.0, .* 1.0 or later\n.*PKG_CONFIG_PATH/,
                 through: ["env", "PKG_CONFIG_PATH=#{dir}"])
  end

  def test_an_old_bpftool_is_named
    assert_named(/came in version 5.13. It says: bpftool v5.10.0\n.*BPFTOOL=/,
                 "BPFTOOL=#{stand_in("bpftool", "echo bpftool v5.10.0")}")
  end

  def test_ubuntus_wrapper_with_no_tool_behind_it_is_named
    assert_named(/Ubuntu's wrapper.*\n.*linux-tools-generic/, through: as_on_ubuntu)
  end

  def test_the_bpftool_of_another_kernel_is_used_in_place_of_the_wrapper
    FileUtils.mkdir_p("#{dir}/lib/linux-tools/6.8.0-30-generic")
    FileUtils.cp(real_bpftool, "#{dir}/lib/linux-tools/6.8.0-30-generic")
    output, status = make("#{dir}/build/packages.ok", "V=1", through: as_on_ubuntu)

    assert_predicate status, :success?, output
    assert_includes output, "BPFTOOL='/usr/lib/linux-tools/6.8.0-30-generic/bpftool'"
  end

  def test_another_clang_compiles_again_and_the_same_one_does_not
    compiled = ["clang", "clang", RECENT].map do |clang|
      make("#{dir}/build/#{OBJECT}", "CLANG=#{clang}").first.include?("  BPF  ")
    end

    assert_equal [true, false, true], compiled
  end

  private

  def stand_in(name, text) = script("#!/bin/sh\n#{text}\n", name).tap { File.chmod(0o755, _1) }

  def real_bpftool = IO.popen([Rigs.tool("toolchain.sh"), "bpftool"], &:read).chomp

  # The wrapper takes the place of bpftool, and the test's lib/ is added to /usr/lib.
  def as_on_ubuntu
    FileUtils.mkdir_p("#{dir}/lib")
    ["unshare", "--mount", "sh", "-ec", <<~SHELL, "sh"]
      mount --bind #{stand_in("wrapper", WRAPPER)} #{real_bpftool}
      mount -t overlay -o lowerdir=#{dir}/lib:/usr/lib overlay /usr/lib
      exec "$@"
    SHELL
  end

  def make(*words, through: [])
    Open3.capture2e(*through, "make", "BUILD=#{dir}/build", *words, chdir: Rigs::CHECKOUT)
  end

  def assert_named(message, *words, through: [])
    output, status = make("-j2", *words, through: through)

    refute_predicate status, :success?
    assert_match message, output
    assert_empty Dir["#{dir}/build/**/*.o"]
  end
end
