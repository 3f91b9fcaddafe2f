# frozen_string_literal: true

require_relative "../support/capabilities"

# Each way of installing rbloupe, used from outside the checkout. With FROM_CLONE=1, `make install`
# compiles a fresh git clone, which CI has no time for.
class PackagingTest < TracingTest
  include Capabilities

  STATIC = File.join(Rigs::CHECKOUT, "build/rbloupe-static")
  SPIN = "def spin = (stop = Process.times.utime + 0.2; 0 while Process.times.utime < stop); spin"
  RECORD = %w[record --silent --exits off --raw-file a.rbl -o a.svg].freeze

  def run!(*words, chdir: dir)
    output, status = Open3.capture2e(*words.flatten.map(&:to_s), chdir: chdir)
    assert_predicate status, :success?, output
    output
  end

  def make(*words, as: [], from: Rigs::CHECKOUT) = run!(as, "make", "-s", words, chdir: from)

  def static
    make("static")
    FileUtils.install(STATIC, "#{dir}/rbloupe", mode: 0o755)
    "#{dir}/rbloupe"
  end

  def assert_flamegraph(method, path = "#{dir}/a.svg")
    assert_match(/<svg.*<title>[^<]*#{method}/m, File.read(path))
  end

  def files_in(folder) = Dir.glob("**/*", base: folder).select { File.file?("#{folder}/#{_1}") }

  # Runs a shell script whose mounts end with it.
  def unshared(text, *words) = run!("unshare", "--mount", "sh", "-ec", text, "sh", words)

  def test_the_static_binary_records_in_an_empty_root
    static
    worker = start(any_ruby, Rigs.workload("worker.rb"), "forever").tap(&:hear)
    unshared('mkdir proc sys; mount --rbind /proc proc; mount --rbind /sys sys; chroot . "$@"',
             "/rbloupe", RECORD, "-d", "0.5s", "-p", worker.pid)

    assert_flamegraph "Worker.work"
  end

  # Debian 13's name service modules need a newer glibc than the one that is linked in.
  def test_the_static_binary_runs_a_command_as_the_sudo_user_on_another_glibc
    File.chmod(0o777, dir)
    script("ann 1:x:4321:4321::/home/ann:/bin/sh\n", "passwd")
    script("staff:x:50:bob,ann 1\nother:x:51:ann\nown:x:4321:ann 1\n", "group")
    script("[ $1 = passwd ] && cat passwd || echo 'ann 1   50'", "directory.sh")
    command = ["env", "SUDO_UID=4321", "SUDO_GID=4321", static, RECORD, "--", "/usr/bin/ruby",
               "--disable-gems", "-e", "p [Process.uid, Process.groups.sort, ENV['HOME']]; #{SPIN}"]
    # The real getent answers; then only the files; then only a stand-in for LDAP.
    ["cp passwd group /etc", "cp passwd group /etc; rm /usr/bin/getent",
     "sed '1i #!/bin/sh' directory.sh >/usr/bin/getent"].each do |change|
      output = in_overlay_of(Rigs.folder("trixie"), "sh", "-ec", "#{change}; \"$@\"", "sh", command)

      assert_includes output, '[4321, [50, 4321], "/home/ann"]', change
      assert_flamegraph "spin"
    end
  end

  def test_the_static_binary_reads_utf16_as_the_dynamic_one_does
    programs = [static, RBLOUPE]
    recording = Dir["#{Rigs::CHECKOUT}/tests/replay/ruby-3.4/*.rbl"].first
    FileUtils.mkdir("#{dir}/yjit-stats")
    comment = "# é € 😀\n"
    %w[UTF-16LE UTF-16BE].product(["", "\xD8\xD8", "\xDC\xDC", "x"]) do |encoding, damage|
      bytes = "\uFEFF#{comment}20260101: {\"a\":1}\n".encode(encoding).b + damage.b
      results = programs.map do |program|
        File.binwrite(file = "#{dir}/yjit-stats/web.yml", bytes)
        _, status = Open3.capture2e(program, "history", "add", recording, "--name", "web",
                                    "--date", "2026-01-02", "--dir", dir)
        [status.success?, File.binread(file)]
      end

      assert_equal(*results)
      assert_equal [damage.empty?] * 2, [results[0][0], results[0][1].include?(comment.b)]
    end
  end

  def test_the_static_binary_comes_with_the_notices_of_its_libraries
    make("static")
    titles = File.read("#{STATIC}.notices", encoding: "UTF-8").scan(/^======== (\S+)/).flatten

    assert_empty %w[rbloupe glibc elfutils libbpf capstone LGPL-2.1 LGPL-3] - titles
  end

  def test_a_user_builds_a_deb_that_installs_records_and_leaves_nothing_when_purged
    File.chmod(0o777, dir)
    make("deb", "--old-file=build/rbloupe", "DEB_DIR=#{dir}",
         as: as_user(Capabilities::TRACER_UID, %w[DAC_READ_SEARCH]))
    deb = Dir["#{dir}/*.deb"].first
    script(<<~SHELL, "inside.sh")
      dpkg --no-triggers --install #{deb}
      rbloupe #{RECORD.join(" ")} -- #{Rubies.path("debian12")} -e '#{SPIN}'
      find /etc/systemd -name 'rbloupe*' | sed 's/^/enabled: /'
      dpkg --no-triggers --purge rbloupe
      find /usr/bin /usr/share/man/man1 /lib/systemd -name 'rbloupe*' | sed 's/^/left: /'
    SHELL
    output = in_overlay_of("/", "sh", "-e", "inside.sh")
    listing = run!("dpkg-deb", "--contents", deb)

    assert_flamegraph "spin"
    refute_match(/^(enabled|left):/, output)
    assert_match(/\blibbpf1 \(>= .*\blibc6 \(>= /, run!("dpkg-deb", "--field", deb, "Depends"))
    assert_equal ["root/root"], listing.lines.map { _1.split[1] }.uniq
    %w[system/rbloupe.service man1/rbloupe-record.1.gz completions/rbloupe rbloupe/copyright]
      .each { assert_includes listing, _1 }
  end

  # What the command changes outside the test's folder is in memory. It cannot reach systemd.
  def in_overlay_of(root, *command)
    unshared(<<~SHELL, command)
      mkdir -p layers; mount -t tmpfs tmpfs layers; cd layers; mkdir upper work root
      mount -t overlay -o lowerdir=#{root},upperdir=upper,workdir=work overlay root
      for folder in /dev /proc /sys; do mount --rbind $folder root$folder; done
      mount -t tmpfs tmpfs root/run
      mkdir -p root#{dir}; mount --bind #{dir} root#{dir}
      chroot root env --chdir=#{dir} PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
    SHELL
  end

  def test_make_install_honours_destdir_and_prefix_and_uninstall_undoes_it
    source = ENV["FROM_CLONE"] ? "#{dir}/clone" : Rigs::CHECKOUT
    run!("git", "clone", Rigs::CHECKOUT, source) if ENV["FROM_CLONE"]
    places = ["DESTDIR=#{dir}/my stage", "PREFIX=/opt/tools"]
    top = "#{dir}/my stage/opt/tools"
    FileUtils.mkdir_p("#{top}/share/man/man1")
    FileUtils.touch("#{top}/share/man/man1/ruby.1")
    make("-j2", "install", places, from: source)
    FileUtils.rm_r("#{source}/build") if ENV["FROM_CLONE"]
    run!("#{top}/bin/rbloupe", RECORD, "--", any_ruby, "-e", SPIN)

    assert_flamegraph "spin"
    assert_includes File.read("#{top}/lib/systemd/system/rbloupe.service"),
                    "\nExecStart=/opt/tools/bin/rbloupe serve"
    make("uninstall", places, from: source)

    assert_equal %w[opt/tools/share/man/man1/ruby.1], files_in("#{dir}/my stage")
  end
end
