# frozen_string_literal: true

require_relative "rigs"

# The Rubies that tests run. These come from Debian's packages and sources:
#
#   "3.4-debian"       shared, with symbols, YJIT and no DWARF; also "3.4-debian-stripped"
#   "debian12"         3.1, shared and stripped
#   "debian13"         3.3, shared and stripped, no YJIT, in a chroot
#   "static"           3.3, static, with DWARF and YJIT
#   "musl"             3.3, shared, on musl, with no JIT, RubyGems or most extensions
#   "hardened"         3.3, shared and stripped, with Ubuntu's and Fedora's flags and YJIT; its
#                      symbols are in "hardened-unstripped"
#
# Those from conda-forge are named by their version, and `make test` never runs them:
#
#   "3.4.8"            shared, with symbols and no DWARF; YJIT from 3.3
#   "3.4.8-stripped"   a stripped copy of it (also 3.3.6 and 4.0.6)
#
# `make test-builds` adds these to BUILT, each also as NAME-stripped. All are 3.3 with YJIT.
#
#   "o3"               -O3 and DWARF, as Docker Hub and ruby-build have it
#   "lto"              the hardened flags, with link-time optimisation and DWARF
#   "clang"            clang's -O3 and DWARF
#   "musl-yjit"        as Alpine has it, with few extensions
#
# The arm64 guest has "debian12", and three more of 3.3 with YJIT:
#
#   "arm64-shared"     -O3 and DWARF, with signed return addresses; also "arm64-stripped"
#   "arm64-static"     -O2 and -mbranch-protection=standard, with no DWARF
#
# Neither conda-forge nor Debian has Ruby 3.0. It joins the SERIES if $RUBY_3_0 names its prefix.
module Rubies
  OWN = [*ENV.fetch("RUBY_3_0", nil)].to_h do |prefix|
    [IO.popen([File.join(prefix, "bin/ruby"), "-e", "print RUBY_VERSION"], &:read), prefix]
  end.freeze
  SERIES = (%w[2.5.7 2.6.6 2.7.2 3.1.2 3.2.2 3.3.6 3.4.8 4.0.6] + OWN.keys).sort.freeze
  YJIT = %w[3.3.6 3.4.8 4.0.6].freeze
  OTHER_PATCHES = %w[3.3.3 3.4.1 4.0.2].freeze
  STRIPPED = YJIT.map { |version| "#{version}-stripped" }.freeze
  MORE_BUILT = ENV.fetch("MORE_BUILDS", "").split.freeze
  BUILT = ["hardened", "hardened-unstripped", *MORE_BUILT].freeze
  DEBIAN_3_4 = "3.4-debian"
  CONDA = (SERIES + OTHER_PATCHES + STRIPPED).freeze
  # A test on one of these is left to `make test-all`.
  MATRIX = [*CONDA, "hardened-unstripped"].freeze

  module_function

  # The executable. For "debian13" it is an array, so splat the result or use `command`.
  def path(name)
    case name
    when "debian12" then "/usr/bin/ruby3.1"
    when "debian13" then [Rigs.tool("in-root.sh"), Rigs.folder("trixie"), "/usr/bin/ruby"]
    else File.join(prefix(name), "bin/ruby")
    end
  end

  # Words that end in running the Ruby, in the process that they start.
  def command(name) = Array(path(name))

  # The folder with bin/ and lib/ of any Ruby but Debian's two.
  def prefix(name)
    raise "`make test` has no Ruby #{name}: mark this test with needs_conda" if hidden?(name)

    OWN[name] || Rigs.folder("rubies/#{name}")
  end

  def version(name) = IO.popen([*command(name), "-e", "print RUBY_VERSION"], &:read)

  # The first of the names that is set up, or else the last.
  def any(*names) = names.find { Rigs.made?(_1) && !hidden?(_1) } || names.last

  # The Ruby of a test that is about no particular one: a shared 3.4 with YJIT. A guest
  # kernel may have only a 3.3.
  def usual = any("3.4.8", DEBIAN_3_4, "arm64-shared", "static")

  # `make test` behaves alike on every machine, so it never sees what conda-forge has set up.
  def hidden?(name) = ENV["SUITE"] == "basic" && CONDA.include?(name)
  private_class_method :hidden?
end
