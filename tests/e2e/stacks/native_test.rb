# frozen_string_literal: true

require_relative "../support/tracing"

# --native: the names of native frames, and the kernel's frames after them.
class NativeTest < TracingTest
  BURN = <<~RUBY
    def cpu = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

    def burn(seconds)
      stop = cpu + seconds
      yield while cpu < stop
    end
  RUBY

  # `hidden` follows an export, which is what naming by the nearest symbol would show.
  LIBRARY = <<~C
    #include <signal.h>
    #include <string.h>
    #include <sys/mman.h>
    void exported(void) { for (volatile int i = 0; i < 1000000; i++); }
    static void hidden(void) { for (volatile int i = 0; i < 1000000; i++); }
    void through(void) { hidden(); }
    static void handler(int number) { hidden(); }
    void signalled(void) { signal(SIGUSR2, handler); raise(SIGUSR2); }
    void generated(void) {
      static const char count_down[] = "\\xb9\\x00\\x00\\x10\\x00\\xff\\xc9\\x75\\xfc\\xc3";
      static void *code;
      if (!code) code = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), count_down, 10);
      ((void (*)(void))code)();
    }
  C

  def test_names_functions_of_the_vm_and_the_kernel
    stacks = native(Rubies.usual, <<~RUBY).stacks
      text = "a" * 100_000
      burn(0.2) { text.hash }
      File.open("/dev/zero") { |zero| burn(0.2) { zero.sysread(1 << 20, text) } }
    RUBY

    assert_mostly(/\A\[\w*(siphash|sip_hash|memhash)\w* - .*libruby/, stacks, under: /String#hash/)
    assert_mostly(/\A\[kernel: (?!unknown)\w+/, stacks, under: /IO#sysread/)
    assert(stacks.keys.any? { |frames| frames.join(";").match?(/read - .*libc.*: vfs_read\]/) })
  end

  def test_names_a_local_function_in_a_deleted_library_of_a_process_that_has_ended
    path = library
    stacks = native(Rubies.usual, calling(path, "through", "File.delete(#{path.dump})")).stacks

    assert_mostly(/\A\[hidden - .*libspin.so\]/, stacks, under: /Function#call/)
  end

  def test_never_gives_the_nearest_export_in_a_stripped_file
    path = library("-s")

    assert_mostly(/\A\[unknown - .*libspin.so\]/,
                  native(Rubies.usual, calling(path, "through")).stacks, under: /Function#call/)
    assert_mostly(/\A\[exported - /, native(Rubies.usual, calling(path, "exported")).stacks,
                  under: /Function#call/)
  end

  def test_the_default_rate_is_lower_and_a_given_one_stays
    runs = [[], %w[--rate 99]].map { record("--native", _1, "--", any_ruby, "-e0") }

    assert_equal [67, 99], (runs.map { _1.json["rate_hz"] })
  end

  def test_unwinds_through_a_signal_handler
    stacks = recording_of_live(Rubies.usual, calling(library, "signalled")).stacks

    refute_empty stacks.keys.map { _1.join(";") }
                       .grep(/Function#call.*\[signalled .*raise .*\[handler [^;]*;\[hidden /)
  end

  def test_takes_names_from_gnu_debugdata
    path = library
    system("xz", split_off_symbols(path), exception: true)
    system("objcopy", "--add-section", ".gnu_debugdata=#{path}.debug.xz", path, exception: true)

    assert_leaf "hidden", path
  end

  def test_takes_names_from_a_linked_file_only_if_it_is_of_that_build
    %w[sha1 none].each do |build_id|
      path = library("-Wl,--build-id=#{build_id}")
      system("objcopy", "--add-gnu-debuglink=#{split_off_symbols(path)}", path, exception: true)

      assert_leaf "hidden", path

      other = library("-Wl,--build-id=#{build_id}", "-Dhidden=stale", name: "other.so")
      File.rename(split_off_symbols(other), "#{path}.debug")

      assert_leaf "unknown", path
    end
  end

  def test_looks_for_a_debug_file_by_build_id_in_the_root_of_the_process
    path = library("-Wl,--build-id=0xabcdef01")
    FileUtils.mkdir_p("#{dir}/lib/debug/.build-id/ab")
    File.rename(split_off_symbols(path), "#{dir}/lib/debug/.build-id/ab/cdef01.debug")
    overlay = "mount -t overlay -o lowerdir=#{dir}/lib:/usr/lib none /usr/lib && exec \"$@\""

    assert_leaf "hidden", path, through: ["unshare", "--mount", "sh", "-c", overlay, "sh"]
  end

  def test_demangles_the_names_of_cxx
    assert_leaf "shop::Cart<int>::total", library("-Dhidden=_ZN4shop4CartIiE5totalEv")
  end

  def test_names_anonymous_code_and_the_vdso
    clock = "burn(0.3) { 1000.times { Process.clock_gettime(Process::CLOCK_MONOTONIC_COARSE) } }"
    recording = recording_of_live(Rubies.usual, calling(library, "generated") + clock)

    assert_mostly(/\A\[anonymous code\]/, recording.stacks, under: /Function#call/)
    assert(recording.stacks.keys.any? { _1.last(2).join.match?(/clock_gettime.*libc.*\[vdso\]/) })
  end

  def test_names_the_functions_of_short_forks
    stacks = native(Rubies.usual, <<~RUBY).stacks
      10.times { Process.wait(fork { text = "a" * 100_000; burn(0.02) { text.hash }; exit! }) }
    RUBY

    assert_mostly(/\A\[\w*hash\w* - .*libruby/, stacks, under: /String#hash/)
  end

  def test_names_the_functions_of_a_ruby_in_another_root
    program = "#{BURN}text = 'a' * 100_000; burn(0.3) { text.hash }"
    stacks = record(%w[--native --exits off --rate 999 --], Rubies.command("debian13"), "-e",
                    program).stacks

    assert_mostly(/\A\[(\w*hash\w*|unknown) - libruby-3.3/, stacks, under: /String#hash/)
    refute_empty stacks.keys.flatten.grep(/\A\[rb_\w+ - libruby-3.3/)
  end

  needs_conda
  def test_shows_rust_names_without_their_hash = assert_rust_names("4.0.6")

  def test_shows_the_names_that_debians_older_rust_gives = assert_rust_names(Rubies::DEBIAN_3_4)

  private

  def assert_rust_names(ruby)
    frames = native(ruby, <<~RUBY, "--yjit", "--yjit-call-threshold=1").stacks.keys.flatten
      burn(0.3) { eval("def sum(a) = \#{(["a"] * 200).join(" + ")}; sum(1)") }
    RUBY

    refute_empty frames.grep(/\A\[yjit(::\w+){2,} - /)
    assert_empty frames.grep(/_ZN|\[_RN|h\h{16}/)
  end

  def native(ruby, program, *flags)
    record(%w[--native --exits off --rate 999 --], Rubies.path(ruby), flags, script(BURN + program))
  end

  # The process outlives the recording.
  def recording_of_live(ruby, program)
    process = start(Rubies.path(ruby),
                    script("#{BURN}$stdout.sync = true\nputs\ngets\n#{program}\nputs\ngets"))
    process.hear
    recording(%w[--native --exits off --rate 999 -p], process.pid) do
      process.say
      process.hear
    end
  end

  def assert_leaf(name, library, through: [])
    stacks = record(%w[--no-drop-root --native --exits off --rate 999 --], through, any_ruby,
                    script(BURN + calling(library, "through"))).stacks

    assert_mostly(/\A\[#{name} - .*libspin.so\]/, stacks, under: /Function#call/)
  end

  # Strips the library, and gives the path of a file with its symbols.
  def split_off_symbols(path)
    system("objcopy", "--only-keep-debug", path, "#{path}.debug", exception: true)
    system("strip", path, exception: true)
    "#{path}.debug"
  end

  def library(*flags, name: "libspin.so")
    File.join(dir, name).tap do |path|
      system("cc", "-shared", "-fPIC", "-O0", *flags, "-o", path, script(LIBRARY, "spin.c"),
             exception: true)
    end
  end

  def calling(path, function, after_loading = "")
    <<~RUBY
      require "fiddle"
      address = Fiddle.dlopen(#{path.dump}).tap { |library| $library = library }[#{function.dump}]
      function = Fiddle::Function.new(address, [], Fiddle::TYPE_VOID)
      #{after_loading}
      burn(0.2) { function.call }
    RUBY
  end

  def assert_mostly(leaf, stacks, under:)
    chosen = stacks.select { |frames, _| frames.grep(under).any? }
    matching = chosen.sum { |frames, count| frames.last.match?(leaf) ? count : 0 }

    assert_operator matching, :>, [chosen.values.sum / 2, 10].max,
                    chosen.transform_keys(&:last).inspect
  end
end
