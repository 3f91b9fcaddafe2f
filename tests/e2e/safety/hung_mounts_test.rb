# frozen_string_literal: true

require_relative "../support/faults"
require_relative "../support/serving"

# A file system that stops answering costs rbloupe a second, and only what is on it.
class HungMountsTest < TracingTest
  include Faults

  SILENT = /its file system does not answer/
  PROMPT_SECONDS = 20
  SPIN = <<~C
    const char name[] = "far-away";
    long spin(void) { volatile long n = 0; while (n < 200000000) n++; return n; }
  C
  NAMED = <<~RUBY
    require "fiddle"
    $library = Fiddle.dlopen(ARGV[0])
    static = Fiddle::Function.new(Fiddle::Handle::DEFAULT["rb_str_new_static"], %i[voidp long],
                                  :voidp, need_gvl: true)
    name = static.call($library["name"], 8).to_value
    Thread.current.name = Kernel.instance_method(:freeze).bind_call(name) # String's would copy it.
    puts Thread.current.name
    $stdout.flush
    sleep
  RUBY
  CALLER = <<~RUBY
    require "fiddle"
    $library = Fiddle.dlopen(ARGV[0])
    spin = Fiddle::Function.new($library["spin"], [], Fiddle::TYPE_LONG)
    $stdout.sync = true
    puts spin.call
    puts spin.call while $stdin.gets
  RUBY
  EXITING = <<~RUBY
    def add(n) = n + n
    50.times { add(1) }
    add((2**62) - 1)
    $stdout.sync = true
    puts "ready"
    puts(100.times { add((2**62) - 1) }) while $stdin.gets
  RUBY

  def setup
    super
    flunk "there is no /dev/fuse" unless File.chardev?("/dev/fuse")
    FileUtils.mkdir_p([files, mount])
    cc("-D_GNU_SOURCE", "-o", "#{dir}/server", Rigs.workload("fuse_server.c"))
    cc("-shared", "-fPIC", "-o", "#{files}/spin.so", script(SPIN, "spin.c"))
    @server = start("#{dir}/server", files, mount).tap(&:hear)
  end

  # The server ends first, since nothing else frees a process that waits for it.
  def teardown
    @server&.finish
    super
  end

  def test_a_ruby_on_a_mount_that_answers_is_traced
    target = start_remote_ruby
    result = recording("-p", target.pid, "--exits", "exact") { ask(target, "") }

    assert_equal [true, 100], result.process["exits"].values_at("exact", "total")
    assert_match(/IO#gets/, promptly("snapshot", "-p", target.pid).first)
  end

  def test_a_command_on_a_mount_that_answers_is_traced_from_its_start
    promptly("record", "--exits", "exact", "--raw-file", "#{dir}/a.rbl", "--", remote_ruby,
             script(EXITING), through: inside)

    assert_equal [true, 1], Recording.new("#{dir}/a.rbl").process["exits"]
                                     .values_at("exact", "total")
  end

  def test_native_frames_are_named_from_a_mount_that_answers
    target = start_caller
    result = recording("-p", target.pid, "--native", "--rate", 999) { ask(target, "") }

    assert_operator result.samples_in(/\[spin - spin\.so\]/), :>, 0
  end

  slow_test
  def test_every_command_goes_on_past_a_program_that_is_not_ruby
    targets = ["-p", start_mapper.pid, "-p", (ruby = start_worker.pid)]
    hang
    [%w[ps], %w[snapshot], %w[doctor], %W[record -d 0.2 --raw-file #{dir}/a.rbl]].each do |words|
      output, errors = promptly(words, targets)

      assert_match(/\b#{ruby}\b/, output, words)
      assert_equal 1, errors.scan(%r{cannot read #{mount}/spin\.so: #{SILENT}}).size, errors
    end
  end

  slow_test
  def test_a_hang_at_any_step_of_reading_a_file_is_passed_over
    targets = ["-p", start_mapper.pid, "-p", start_worker.pid]
    %w[open read flush].each do |step|
      hang(step)
      assert_match SILENT, promptly("ps", targets).last, step
      answer
    end
  end

  def test_without_map_files_the_look_up_of_a_path_is_passed_over
    targets = ["-p", start_mapper.pid, "-p", start_worker.pid]
    hang
    lesser = %w[setpriv --bounding-set=-sys_admin,-checkpoint_restore]

    assert_match SILENT, promptly("ps", targets, through: lesser).last
  end

  def test_a_mount_that_is_detached_is_passed_over
    targets = ["-p", start_mapper.pid, "-p", start_worker.pid]
    system(*inside, "umount", "--lazy", mount, exception: true)
    hang

    assert_match SILENT, promptly("ps", targets).last
  end

  slow_test
  def test_a_ruby_whose_own_file_is_hung_is_named_as_the_cause
    pid = start_remote_ruby.pid
    hang
    [%w[ps], %w[snapshot], %w[doctor], %W[record -d 1 --raw-file #{dir}/a.rbl]].each do |words|
      assert_equal 1, promptly(words, "-p", pid, status: 1).join.scan(SILENT).size, words
    end
  end

  slow_test
  def test_a_ruby_is_traced_to_the_end_after_its_mount_hangs
    target = start_remote_ruby
    ask(target, "")
    tracer = start_record("#{dir}/a.rbl", "-p", target.pid, "--wall", "--native", "-d", 3)
    tracer.hear
    hang

    assert tracer.waiter.join(PROMPT_SECONDS), "rbloupe is blocked"
    assert Recording.new("#{dir}/a.rbl").json["complete"]
  end

  def test_no_probe_is_placed_in_a_page_that_a_hung_mount_must_send
    target = start_remote_ruby
    tracer = start_record("#{dir}/a.rbl", "-p", target.pid, "-d", 3).tap(&:hear)
    stop(tracer.pid)
    Rigs.wait_for("the probes to go") { ProbedCode.breakpoints(target.pid).empty? }
    Dir.glob("ruby/{bin/ruby,lib/libruby.so*}", base: files).each { drop_pages(_1) }
    hang
    Process.kill("CONT", tracer.pid)

    assert tracer.waiter.join(PROMPT_SECONDS), "rbloupe is blocked"
    assert Recording.new("#{dir}/a.rbl").json["complete"]
  end

  slow_test
  def test_native_frames_in_a_hung_library_have_no_name
    target = start_caller
    tracer = start_record("#{dir}/a.rbl", "-p", target.pid, "--native", "--rate", 999, "-d", 3)
    tracer.hear
    ask(target, "") if hang("open")

    assert tracer.waiter.join(PROMPT_SECONDS), "rbloupe is blocked"
    assert_match(%r{cannot read #{mount}/spin\.so: #{SILENT}}, tracer.output.read)
    assert_operator Recording.new("#{dir}/a.rbl").samples_in(/unknown.*spin\.so/), :>, 0
  end

  slow_test
  def test_serve_goes_on_and_takes_up_a_ruby_once_its_mount_answers
    remote = start_remote_ruby.pid
    local = start_worker.pid
    hang
    status = Serving.run("-p", remote, "-p", local) do |serving|
      assert_equal [local], pids_in(serving)
      assert_match(/cannot trace pid #{remote} .*#{SILENT}/, serving.log)
      answer
      Rigs.wait_for("the other Ruby") { pids_in(serving).include?(remote) }
    end

    assert_predicate status, :success?
  end

  def test_a_snapshot_shows_where_a_ruby_waits_for_the_mount
    hang
    pid = start(inside, any_ruby, "-e", "File.read($*[0]) rescue 0", "#{mount}/spin.so").pid
    Rigs.wait_for("the wait") { File.read("/proc/#{pid}/wchan").match?(/request_wait|fuse/) }

    assert_match(/IO\.read/, promptly("snapshot", "-p", pid).first)
  end

  def test_a_snapshot_does_not_wait_for_a_name_in_a_hung_library
    target = start(inside, any_ruby, script(NAMED), "#{mount}/spin.so")
    assert_equal "far-away", target.hear
    drop_pages
    hang

    stack = promptly("snapshot", "-p", target.pid).first
    assert_includes stack, "<main>"
    refute_includes stack, "far-away"
  end

  private

  def files = "#{dir}/files"

  def mount = "#{dir}/mount"

  def inside = ["nsenter", "--mount", "--target", @server.pid.to_s]

  def hang(what = "all") = ask(@server, "hang #{what}")

  def answer = ask(@server, "answer")

  def drop_pages(name = "spin.so") = File.open("/proc/#{@server.pid}/root#{mount}/#{name}", &:close)

  def cc(*words) = system("cc", *words, exception: true)

  def remote_ruby = ProbedCode.private_ruby(files).map { _1.sub(files, mount) }

  def start_remote_ruby = start(inside, remote_ruby, script(EXITING)).tap(&:hear)

  def start_caller = start(inside, any_ruby, script(CALLER), "#{mount}/spin.so").tap(&:hear)

  def start_mapper
    cc("-D_GNU_SOURCE", "-o", "#{dir}/mapper", Rigs.workload("impostors/mapper.c"))
    start(inside, "#{dir}/mapper", "/", "#{mount}/spin.so").tap { assert_equal "ready", _1.hear }
  end

  def pids_in(serving) = serving.report["processes"].map { _1["pid"] }

  # Gives stdout and stderr, which must have ended too.
  def promptly(*words, through: [], status: 0)
    command = [through, RBLOUPE, words].flatten.map(&:to_s)
    run = Thread.new { Open3.capture3(*command) }
    assert run.join(PROMPT_SECONDS), "#{words} is blocked"
    assert_equal status, run.value.last.exitstatus, run.value.first(2).join
    run.value.first(2)
  end
end
