# frozen_string_literal: true

require_relative "../support/snapshots"

# Rubies that are not what their version says, made by changing that string in a copy.
class VerificationTest < TracingTest
  include Snapshots

  BURN = <<~RUBY
    def burn(seconds)
      clock = Process::CLOCK_THREAD_CPUTIME_ID
      stop = Process.clock_gettime(clock) + seconds
      nil while Process.clock_gettime(clock) < stop
    end
    Thread.new { Thread.current.name = "worker"; burn(0.5) }.join
  RUBY

  { "2.6.6" => "2.7.2", "3.1.2" => "3.0.7", "3.2.2" => "3.3.6", "3.3.6" => "3.2.2",
    "3.4.8" => "3.3.6", "4.0.6" => "3.4.8",
    Rubies::DEBIAN_3_4 => "3.3.8" }.each do |real, claimed|
    define_method("test_a_running_#{real}_that_claims_to_be_#{claimed}_is_refused") do
      pid = start_threads(*claiming(real, claimed)).pid

      [%w[snapshot], %W[record -d 1 --raw-file #{dir}/refused.rbl]].each do |command|
        text, errors, status = rbloupe(command, "-p", pid)
        assert_equal ["", 1], [text, status.exitstatus]
        assert_match(/pid #{pid} .*: it is not laid out as Ruby #{claimed} is: its /, errors)
      end
    end
  end

  needs_conda
  def test_a_wrong_layout_in_a_command_gives_no_names_and_spares_other_rubies
    assert_only_the_other_is_traced claiming("3.3.6", "3.2.2"), /not laid out as Ruby 3\.2\.2/
  end

  def test_an_unknown_series_without_dwarf_is_refused_and_spares_other_rubies
    assert_only_the_other_is_traced claiming(Rubies.any("4.0.6", Rubies::DEBIAN_3_4), "4.9.0"),
                                    /Ruby 4\.9\.0 is not supported without its DWARF/
  end

  # 4.0.6 has seven fields 8 bytes later than 4.0.2, and a release after it gets its row.
  { "4.0.2" => "4.0.9", "4.0.6" => "4.0.2", "2.5.7" => "2.5.3" }.each do |real, claimed|
    define_method("test_fields_that_moved_are_found_in_#{real}_as_#{claimed}") do
      ruby = claiming(real, claimed)
      assert_true_threads start_threads(*ruby).pid
      assert_names_its_worker ruby
    end
  end

  def test_musl_without_dwarf_has_names_and_tids
    library = File.join(Rubies.prefix("musl"), "lib/libruby.so.3.3")
    system("strip", "-o", File.join(dir, File.basename(library)), library, exception: true)
    ruby = ["env", "LD_LIBRARY_PATH=#{dir}", Rubies.path("musl")]
    pid = start_threads(*ruby).pid
    threads, tids = assert_true_threads(pid)

    tids.each { |name, tid| assert_equal tid, threads[name]["tid"] }
    assert_match(/native_dedicated is 152, not 104/,
                 record("--verbose", "-d", 0.1, "-p", pid).stderr)
    assert_names_its_worker ruby
  end

  # The program clears its main thread's pointer to its group, by which the fields are known.
  UNRECOGNISABLE = <<~RUBY
    def address(object) = object.inspect[/0x\\h+/].hex
    Thread.new { sleep }.name = "hidden"
    File.open("/proc/self/mem", "r+b") do |memory|
      thread = memory.pread(8, address(Thread.main) + 32).unpack1("Q")
      word = memory.pread(400, thread).unpack("Q*").index(address(ThreadGroup::Default))
      memory.pwrite([0].pack("Q"), thread + (8 * word))
    end
    Thread.pass until Thread.list.last.stop?
    puts "ready"
    $stdout.flush
    sleep
  RUBY

  def test_fields_that_are_not_found_turn_off_only_what_needs_them
    pid = start_ready(any_ruby, "--disable-gems", script(UNRECOGNISABLE)).pid
    recording = record("--wall", "-d", 0.3, "-p", pid)

    [rbloupe("snapshot", "-p", pid).first(2),
     [recording.report("-f", "collapsed", "--group-by", "thread"),
      recording.stderr]].each do |text, errors|
      assert_match(/so the names of threads are missing/, errors)
      assert_match(/block in <main> - .*script\.rb:2/, text)
      refute_match(/hidden/, text)
    end
  end

  needs_conda
  def test_a_ruby_that_is_starting_or_ending_is_never_refused
    loop_words = ["sh", "-c", 'while :; do "$0" --disable-gems -e 0; done']
    %w[2.5.7 3.1.2 4.0.6].each do |name|
      shell = start(loop_words, Rubies.path(name))
      Integer(ENV.fetch("SNAPSHOTS", 25)).times do
        refute_match(/laid out|not known/, rbloupe("snapshot", "-p", shell.pid)[1])
      end
      Process.kill("KILL", shell.pid)
      shell.finish
    end
  end

  private

  # The command of a Ruby that loads a copy of its library, with another version in it.
  def claiming(real, claimed)
    copy = File.join(dir, "libruby.so")
    FileUtils.cp(File.join(Rubies.prefix(real), "lib/libruby.so"), copy)
    address = IO.popen(["nm", "-D", copy], &:read)[/^(\h+) R ruby_version$/, 1].hex
    assert_equal Rubies.version(real), File.binread(copy, 8, address).unpack1("Z*")
    File.binwrite(copy, "#{claimed}\0", address)
    ["env", "LD_PRELOAD=#{copy}", Rubies.path(real)]
  end

  def assert_names_its_worker(ruby)
    recording = record("--", ruby, "--disable-gems", script(BURN))
    stacks = recording.stacks("--group-by", "thread").keys.select { |all| all.grep(/burn/).any? }

    refute_match(/warning/, recording.stderr)
    assert_equal(["[thread worker (tid"], stacks.map { |all| all.first[/.*?\(\w+/] }.uniq)
  end

  def assert_only_the_other_is_traced(wrong, message)
    commands = [[*wrong, "--disable-gems", script(BURN, "wrong.rb")],
                [any_ruby, "--disable-gems", script(BURN, "right.rb")]]
    recording = record("--", "sh", "-c", commands.map do |words|
                                           words.join(" ")
                                         end.join("; sleep 1; "))

    assert_match message, recording.stderr
    assert_equal Rubies.version(Rubies.usual), recording.process["ruby"]
    assert_operator recording.samples_in(/burn - .*right\.rb/), :>, 10
    refute_match(/wrong\.rb/, recording.report("--format", "collapsed"))
  end
end
