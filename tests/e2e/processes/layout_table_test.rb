# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require "tmpdir"
require_relative "../support/suite"

# The table of layouts against real Rubies: their DWARF, their MJIT header and their live memory.
class LayoutTableTest < Minitest::Test
  TABLE = File.read(File.join(Rigs::CHECKOUT, "user/ruby/layout/known_layouts.inc"))
  DIFFERENT = 3

  # An MJIT header lacks the types that are private to symbol.c and gc.c.
  STAND_INS = <<~C
    struct symbols { long ids; };
    struct rb_objspace { struct { long minor_gc_count, major_gc_count, count; } profile; };
  C

  def self.tool
    @tool ||= begin
      system("make", "-s", "layouts", chdir: Rigs::CHECKOUT, out: File::NULL, exception: true)
      File.join(Rigs::CHECKOUT, "build/layouts")
    end
  end

  def test_the_table_is_what_the_generator_prints
    assert_equal [TABLE, 0], layouts
  end

  def test_the_table_matches_the_dwarf_of_a_static_ruby
    output, status = layouts("--check", "#{Rubies.version("static")}=#{Rubies.path("static")}")

    assert_match(/matches its row/, output)
    assert_equal 0, status
  end

  def test_a_check_against_another_series_names_the_fields_that_differ
    output, status = layouts("--check", "3.2.2=#{Rubies.path("static")}")

    assert_match(/frame_size is 56, the table has 64/, output)
    assert_equal DIFFERENT, status
  end

  def test_merging_a_release_adds_one_line_and_keeps_measured_rows
    output, = layouts("3.3.99=#{Rubies.path("static")}")

    assert_equal ["RELEASE(3, 3, 99, FROM_SOURCE)\n"], output.lines - TABLE.lines
    assert_empty TABLE.lines - output.lines
  end

  def test_a_ruby_with_only_rust_dwarf_is_told_apart
    output, status = layouts("--check", "3.4.8=#{Rubies.prefix(Rubies.usual)}/lib/libruby.so")

    assert_match(/no DWARF for the Ruby VM/, output)
    assert_equal 1, status
  end

  %w[2.6.6 2.7.2 3.1.2 3.2.2].each do |name|
    define_method("test_the_table_matches_the_mjit_header_of_#{name}") do
      output, status = with_compiled_header(name) { |file| layouts("--check", "#{name}=#{file}") }

      assert_equal DIFFERENT, status, output
      assert_empty output.lines.grep_v(/: (symbols|gc)_/)
    end
  end

  [*Rubies::SERIES, *Rubies::OTHER_PATCHES, Rubies::DEBIAN_3_4, "debian12", "static"].each do |name|
    define_method("test_the_table_matches_the_memory_of_a_running_#{name}") do
      verdicts = self_check(name, row(Rubies.version(name)))

      assert_empty verdicts.grep_v(/^ok /)
      assert_includes verdicts, "ok thread_name qnil"
    end
  end

  needs_conda
  def test_the_row_of_another_patch_release_does_not_pass_for_a_running_ruby
    assert_includes self_check("4.0.6", row("4.0.5")), "wrong thread_name qnil"
  end

  private

  def layouts(*arguments)
    output, status = Open3.capture2e(self.class.tool, *arguments)
    [output, status.exitstatus]
  end

  def row(version)
    major, minor, patch = version.split(".")
    series = TABLE[/#define SERIES_#{major}_#{minor} .*?RELEASE/m]
    release = TABLE[/RELEASE\(#{major}, #{minor}, #{patch},.*?\)/m]
    (series + release).scan(/\.(\w+) = (-?\d+)/).to_h
  end

  def self_check(name, row)
    fields = row.map { |pair| pair.join("=") }
    output, status = Open3.capture2e(*Rubies.command(name), Rigs.workload("layout_self_check.rb"),
                                     *fields)

    assert_predicate status, :success?, output
    output.lines(chomp: true)
  end

  def with_compiled_header(name)
    header = Dir["#{Rubies.prefix(name)}/include/**/rb_mjit_min_header-*.h"].fetch(0)
    Dir.mktmpdir do |folder|
      File.write("#{folder}/vm.c", File.read(header) + STAND_INS)
      system(*%w[gcc -w -g -fno-eliminate-unused-debug-types -fPIC -shared -nostdlib -o vm.so vm.c],
             chdir: folder, exception: true)
      yield "#{folder}/vm.so"
    end
  end
end
