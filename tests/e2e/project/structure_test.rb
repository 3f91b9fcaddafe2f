# frozen_string_literal: true

require "fileutils"
require "minitest/autorun"
require "open3"
require "tmpdir"
require_relative "../support/rigs"

# `make lint-structure` finds each kind of fault, planted in a small tree that is otherwise sound.
class StructureTest < Minitest::Test
  SOUND = {
    "include/record.h" => "struct record { int size; };",
    "bpf/probe.bpf.c" => %(#include "record.h"\nint log__write(void) { return 0; }),
    "user/util/log.h" => "int log__write(void);",
    "user/util/log.c" => %(#include "util/log.h"\nint log__write(void) { return 0; }),
    "user/profile/stack.h" => "int stack__depth(void);",
    "user/profile/stack.c" => %(#include "util/log.h"\nint stack__depth() { return log__write(); }),
    "user/report/web/page.js" => %(import { row } from "./table.js";),
    "user/report/web/table.js" => "export const row = 1;"
  }.freeze

  def test_a_sound_tree_passes_in_silence
    assert_equal ["", true], check
  end

  def test_a_circle_of_calls_is_shown_with_a_symbol_for_each_step
    files = { "a" => "b", "b" => "c", "c" => "a" }.to_h do |from, to|
      ["user/util/#{from}.c", "int #{to}__run(void); int #{from}__run() { return #{to}__run(); }"]
    end

    assert_finds <<~TEXT, files
      These modules use each other in a circle:
        user/util/a uses b__run of user/util/b
        user/util/b uses c__run of user/util/c
        user/util/c uses a__run of user/util/a
    TEXT
  end

  def test_a_circle_between_kernel_programs_is_found
    assert_finds "bpf/b uses a of bpf/a",
                 "bpf/a.bpf.c" => "extern int b; int a(void) { return b; }",
                 "bpf/b.bpf.c" => "int b = 1, a(void); int call(void) { return a(); }"
  end

  def test_an_include_can_close_a_circle
    assert_finds "user/util/log includes file.h of user/util/file",
                 "user/util/log.h" => %(#include "util/file.h"\nint log__write(void);),
                 "user/util/file.h" => "",
                 "user/util/file.c" => "int log__write(void); int f(void) { return log__write(); }"
  end

  def test_a_circle_of_imports_is_found
    assert_finds "user/report/web/table.js imports page.js of user/report/web/page.js",
                 "user/report/web/table.js" => %(import {\n  page,\n} from "../web/page.js";)
  end

  def test_a_folder_may_not_use_one_that_the_table_does_not_allow
    assert_finds "user/host/ may not use user/profile/: user/host/deep/proc includes stack.h",
                 "user/host/deep/proc.c" => '#include "profile/stack.h"'
  end

  def test_a_folder_may_hold_fifteen_modules_and_no_more
    files = (1..15).flat_map { ["user/host/m#{_1}.c", "user/host/m#{_1}.h"] }.to_h { [_1, ""] }

    assert_equal ["", true], check(files)
    assert_finds "user/host/ holds 16 modules", files.merge("user/host/more.h" => "")
  end

  def test_two_structs_may_not_share_a_name
    assert_finds "struct record is defined in both include/record.h and user/util/file.c",
                 "user/util/file.c" => "struct record { char *path; };"
  end

  def test_each_cpu_may_have_one_struct_of_a_name
    files = %w[arm64/a x86_64/a x86_64/b].to_h { ["include/arch/#{_1}.h", "struct regs { };"] }

    assert_finds "struct regs is defined in both include/arch/x86_64/a.h and", files
    assert_equal ["", true], check(files.except("include/arch/x86_64/b.h"))
  end

  private

  def assert_finds(fault, files)
    output, passed = check(files)

    assert_includes output, fault
    refute passed
  end

  # Returns the output, and whether the check passed.
  def check(files = {})
    Dir.mktmpdir("rbloupe") do |dir|
      tree = SOUND.merge(files).each { |path, text| write(File.join(dir, path), text) }
      objects = tree.keys.grep(/\.c\z/).map { compile(dir, _1) }
      output, status = Open3.capture2e({ "BUILD" => "build" }, Rigs.tool("structure/check.sh"),
                                       Rigs.tool("structure/layers.txt"), *objects, chdir: dir)
      [output, status.success?]
    end
  end

  def write(path, text)
    FileUtils.mkdir_p(File.dirname(path))
    File.write(path, "#{text}\n")
  end

  def compile(dir, source)
    "build/#{source.sub(/c\z/, "o")}".tap do |object|
      FileUtils.mkdir_p(File.join(dir, File.dirname(object)))
      system("cc", "-Iinclude", "-Iuser", "-c", source, "-o", object, chdir: dir, exception: true)
    end
  end
end
