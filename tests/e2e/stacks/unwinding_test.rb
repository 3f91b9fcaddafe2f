# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/tracing"

# --native: C frames between the Ruby frames and above them, in order.
class UnwindingTest < TracingTest
  CALLBACKS = Rigs.workload("native/callbacks.rb")
  MISSING = "[native frames missing]"
  NATIVE = /\A\[(\S+) - (\S+)\]\z/
  # From `first` on, without the VM's own functions.
  IN_ORDER = ["first", "nested", "[outer]", "[middle]", "[inner]", "block in first",
              "second", "nested_each", "[through]", "reverse_each", "[visit]", "[middle]",
              "[inner]", "block in second",
              "third", "nested", "[outer]", "[middle]", "[inner]", "block in third",
              "work", "[work]", "[spin]"].freeze
  YJIT = %w[--yjit --yjit-call-threshold=1].freeze
  RUNS = [*Rubies::SERIES, "debian12", "static"].map { [_1] } +
         [*Rubies::YJIT, "3.4.8-stripped", Rubies::DEBIAN_3_4, "hardened", *Rubies::MORE_BUILT]
         .map { [_1, *YJIT] } +
         [["3.4.8", *YJIT, "--yjit-perf=fp"],
          ["4.0.6", "--zjit", "--zjit-call-threshold=2"]]

  RUNS.each do |build, *flags|
    define_method("test_c_and_ruby_frames_are_in_order_on_#{[build, *flags.last(1)].join}") do
      stacks = callbacks(build, flags).select { |frames, _| frames.last.start_with?("[spin ") }

      assert_mostly(stacks) { outline(_1) == IN_ORDER }
    end
  end

  def test_an_extension_has_the_stack_that_gdb_shows
    seen, = callbacks(Rubies.usual, []).max_by(&:last)
    expected = gdb_frames.each_cons(2).filter_map do |(_, caller_file), (name, file)|
      name if [caller_file, file].include?("nested.so")
    end

    assert_operator expected.size, :>=, 16
    assert_equal expected, seen.filter_map { _1[NATIVE, 1] }
  end

  { "interpreted" => [], "compiled" => YJIT }.each do |name, flags|
    define_method("test_no_frame_is_out_of_place_as_#{name}_calls_begin_and_end") do
      stacks = callbacks(Rubies.usual, flags, "brief").select { |frames, _| outline(frames).any? }
      whole = stacks.select { |frames, _| frames.none?(MISSING) }

      assert_operator whole.values.sum, :>, 0.95 * stacks.values.sum
      assert_empty(whole.keys.reject { begins_in_order?(_1) })
    end
  end

  def test_code_without_tables_gives_a_marker_and_no_frame_that_is_not_sure
    stacks = callbacks(Rubies.usual, [], cflags: %w[-fno-asynchronous-unwind-tables])
             .select { |frames, _| frames.last.start_with?("[spin ") }

    refute_empty stacks
    assert_equal [[*IN_ORDER.grep_v(/\[/), MISSING, "[spin]"]], stacks.keys.map { outline(_1) }.uniq
  end

  def test_a_fiber_has_its_c_frames_above_the_stack_that_resumed_it
    stacks = callbacks(Rubies.usual, YJIT, "fiber").select { |frames, _| frames.last[/\[spin /] }

    assert_mostly(stacks) { outline(_1) == IN_ORDER && _1[1].start_with?("Fiber#resume") }
  end

  def test_a_fork_has_whole_stacks_in_a_library_that_it_loads
    program = "puts; $stdout.flush; $stdin.gets; Process.wait(fork { load #{CALLBACKS.dump} })"
    parent = start(any_ruby, "--disable-gems", "-e", program, extension).tap(&:hear)
    stacks = recording(%w[--native --exits off --rate 1999 -p], parent.pid) do
      2.times { work(parent) }
    end.stacks

    assert_includes stacks.keys.map { outline(_1) }, IN_ORDER
  end

  def test_nearly_every_stack_of_rails_reaches_its_ruby_frame
    stacks = Apps.rails(workers: 1) do |shop|
      shop.load(requests: 100)
      recording(%w[--native --rate 999 -p], shop.workers.first) { shop.load(requests: 300) }.stacks
    end

    assert_mostly(stacks, 0.99) { !_1.include?(MISSING) }
    assert(stacks.keys.any? do |frames|
      frames.join(";").match?(/Statement#step [^;]*;.*\[sqlite3_step - [^;]*;\[sqlite3VdbeExec /)
    end)
  end

  private

  def extension(cflags = [])
    File.join(dir, "nested.so").tap do |path|
      system("cc", "-shared", "-fPIC", "-O2", "-fomit-frame-pointer", "-fno-inline",
             "-fno-optimize-sibling-calls", "-fno-ipa-sra", "-fno-ipa-icf", *cflags, "-o", path,
             Rigs.workload("native/nested.c"), exception: true)
    end
  end

  def callbacks(build, flags, *words, cflags: [])
    process = start(Rubies.command(build), "--disable-gems", flags, CALLBACKS, extension(cflags),
                    words).tap(&:hear)
    recording(%w[--native --exits off --rate 1999 -p], process.pid) { work(process) }.stacks
  end

  # The name and file of each native frame in `spin`, root first. Inlined calls have no frame.
  def gdb_frames
    listing = <<~PYTHON
      frame = gdb.newest_frame()
      while frame:
          if frame.type() == gdb.NORMAL_FRAME:
              print("frame", frame.name(), (gdb.solib_name(frame.pc()) or "ruby").split("/")[-1])
          frame = frame.older()
    PYTHON
    commands = ["set breakpoint pending on", "break spin", "run",
                "source #{script(listing, "frames.py")}"]
    Open3.capture2e("gdb", "-nx", "-batch", *commands.flat_map { ["-ex", _1] }, "--args", any_ruby,
                    "--disable-gems", CALLBACKS, extension, stdin_data: "\n")
         .first.scan(/^frame (\S+) (\S+)$/).reverse
  end

  def outline(frames)
    names = frames.filter_map do |frame|
      next frame if frame == MISSING
      next frame[NATIVE, 2] == "nested.so" && "[#{frame[NATIVE, 1]}]" if frame.start_with?("[")

      frame.sub(/( \[c function\])? - .*/, "").sub(/\w+#/, "")
    end
    names.drop_while { _1 != "first" }
  end

  # A stub of the PLT has no name.
  def begins_in_order?(frames)
    names = outline(frames).take_while { _1 != "[unknown]" }
    names == IN_ORDER.first(names.size)
  end

  def assert_mostly(stacks, share = 0.9)
    others = stacks.reject { |frames, _| yield frames }

    assert_operator stacks.values.sum, :>, 50
    assert_operator others.values.sum, :<=, (1 - share) * stacks.values.sum,
                    others.max_by(3, &:last).inspect
  end
end
