# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require_relative "../support/suite"

# Other tests lean on each Ruby being the kind of build that its name says.
class RigsTest < Minitest::Test
  MAPS = 'print File.read("/proc/self/maps")'
  # What shows a build's flags, in the code of rb_vm_exec or in its library's tables.
  SIGNS = { "hardened-unstripped" => [/endbr64.*push +%rbp.*rdsspq/m, /BIND_NOW/],
            "o3" => [/GNU C.* -ggdb3 -O3/], "lto" => [/rdsspq/, /\.lto_priv\./],
            "clang" => [/clang version/], "musl-yjit" => [/library: \[libc\.so\]/] }.freeze

  def output_of(*command)
    output, status = Open3.capture2e(*command)
    assert_predicate status, :success?, output
    output
  end

  def ruby(name, *arguments) = output_of(*Rubies.command(name), *arguments)

  def libruby(name) = ruby(name, "-e", MAPS)[%r{/\S*/libruby\S*}]

  def sections(file) = output_of("readelf", "--section-headers", "--wide", file)

  (["3.4-debian-stripped", *Rubies::STRIPPED, *Rubies::BUILT] - SIGNS.keys).each do |name|
    define_method("test_the_library_is_its_own_and_stripped_on_#{name}") do
      assert_operator libruby(name), :start_with?, "#{Rubies.prefix(name)}/"
      refute_includes sections(libruby(name)), ".symtab"
    end
  end

  SIGNS.slice(*Rubies::BUILT).each do |name, signs|
    define_method("test_the_flags_have_left_their_signs_on_#{name}") do
      listing = output_of("objdump", "--disassemble=rb_vm_exec", libruby(name)) +
                output_of("readelf", "-dsW", "-zp", ".debug_str", libruby(name)).scrub

      signs.each { assert listing.match?(_1), "no #{_1.inspect}" }
    end
  end

  def test_the_static_ruby_has_dwarf_and_yjit_and_no_library
    assert_nil libruby("static")
    assert_includes sections(Rubies.path("static")), ".debug_info"
    assert_equal "true", ruby("static", "--yjit", "-e", "print RubyVM::YJIT.enabled?")
  end

  def test_the_musl_ruby_maps_no_glibc
    refute_match(/libc\.so\.6/, ruby("musl", "-e", MAPS))
    assert libruby("musl")
  end

  def test_debian13_runs_in_its_own_root_and_sees_the_checkout
    script = 'print File.read("/etc/debian_version").to_i, File.exist?(ARGV[0])'
    assert_equal "13true", ruby("debian13", "-e", script, File.expand_path(__FILE__))
  end
end
