# frozen_string_literal: true

require "minitest/autorun"
require "tmpdir"

# What `make ARCH=arm64 deb image` has packed. The guest runs the program and the static binary.
class Arm64PackagesTest < Minitest::Test
  BUILT = File.expand_path("../../#{ENV.fetch("BUILD", "build")}/arm64", __dir__)
  EM_AARCH64 = 183

  def test_the_package_is_for_arm64_and_has_its_manuals_and_dependencies
    package = Dir["#{BUILT}/rbloupe_*_arm64.deb"].max_by { File.mtime(_1) }
    fields = IO.popen(["dpkg-deb", "--field", package], &:read)

    assert_match(/^Architecture: arm64$/, fields)
    assert_match(/^Depends: .*libbpf1 /, fields)
    Dir.mktmpdir do |root|
      system("dpkg-deb", "--extract", package, root, exception: true)

      assert_equal EM_AARCH64, File.binread("#{root}/usr/bin/rbloupe", 2, 18).unpack1("S")
      refute_empty Dir["#{root}/usr/share/man/man1/rbloupe-record.1*"]
    end
  end

  def test_the_image_holds_only_arm64_code_and_the_library_for_pushing
    code = Dir["#{BUILT}/image/{rbloupe,lib/*-linux-gnu/*}"]

    assert_includes code.map { File.basename(_1) }, "libcurl.so.4"
    assert_equal [EM_AARCH64], code.map { File.binread(_1, 2, 18).unpack1("S") }.uniq
    refute_includes File.binread("#{BUILT}/image/NOTICES"), "MISSING"
  end
end
