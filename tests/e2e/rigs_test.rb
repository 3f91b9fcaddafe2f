# frozen_string_literal: true

require "minitest/autorun"
require "open3"
require_relative "support/rubies"

# Other tests lean on each Ruby being the kind of build that its name says.
class RigsTest < Minitest::Test
  MAPS = 'print File.read("/proc/self/maps")'

  def output_of(*command)
    output, status = Open3.capture2e(*command)
    assert_predicate status, :success?, output
    output
  end

  def ruby(name, *arguments) = output_of(*Rubies.command(name), *arguments)

  def libruby(name) = ruby(name, "-e", MAPS)[%r{/\S*/libruby\S*}]

  def sections(file) = output_of("readelf", "--section-headers", "--wide", file)

  Rubies::STRIPPED.each do |name|
    define_method("test_#{name}_loads_its_own_stripped_library") do
      assert_operator libruby(name), :start_with?, "#{Rubies.prefix(name)}/"
      refute_includes sections(libruby(name)), ".symtab"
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
