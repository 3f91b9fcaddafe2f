# frozen_string_literal: true

require_relative "../support/doctored_elf"
require_relative "../support/faults"

# Processes that only pretend to be Ruby. Each test has a real one beside them.
class ImpostorsTest < TracingTest
  include Faults

  EVERYTHING = %w[--wall --native --diagnose --compiles * --exits exact].freeze
  INOTIFY_INIT = 253
  INOTIFY_ADD_WATCH = 254
  OPENED_OR_READ = 0x21
  MB = 1 << 20
  TIME_LIMIT = %w[timeout --foreground -s KILL 100].freeze
  WITHOUT_MAP_FILES = %w[setpriv --bounding-set -sys_admin,-checkpoint_restore].freeze

  DAMAGE = {
    cut_header: ->(elf) { elf.resize(40) },
    cut_in_half: ->(elf) { elf.resize(File.size(elf.path) / 2) },
    segment_past_the_end: ->(elf) { elf.put(elf.get(32, "Q") + 8, "Q", 1 << 40) },
    endless_segments: ->(elf) { elf.put(56, "S", 0xffff) },
    overlapping_segments: ->(elf) { elf.overlap_segments(300 * MB) },
    million_sections: ->(elf) { elf.claim_sections(1 << 20) },
    terabyte_of_symbols: ->(elf) { elf.inflate(".dynsym", 24 << 36) },
    huge_dwarf: lambda { |elf|
      elf.rename(".gnu.version", ".debug_info")
      elf.inflate(".debug_info", 300 * MB)
    },
    huge_names: lambda { |elf|
      elf.put(elf.section(".shstrtab").header + 32, "Q", 300 * MB)
      elf.resize(400 * MB)
    },
    scrambled_code: ->(elf) { elf.scramble(".text", 1, 3000) },
    scrambled_functions: ->(elf) { elf.scramble(".eh_frame", 2, 20) },
    scrambled_relocations: ->(elf) { elf.scramble(".rela.dyn", 3, 500) }
  }.freeze

  def test_cut_malformed_and_huge_files
    files = DAMAGE.map { |name, damage| doctored(name).tap(&damage).path }
    results = assert_real_one_is_traced(start_mapper("/", *files), start_real)

    assert_match(/segment_past_the_end\): the file is cut short/, results[:record].stderr)
    assert_match(/overlapping_segments\): it loads more than/, results[:record].stderr)
    assert_operator results[:record].json.dig("tracer", "max_rss_bytes"), :<, 250 * MB unless asan?
  end

  slow_test
  def test_a_file_that_is_cut_and_written_again_while_it_is_read
    path = doctored("restless").path
    whole = File.binread(path)
    mapper = start_mapper("/", path)
    writer = Thread.new { loop { cut_and_mend(path, whole) } }
    real = start_real
    assert_real_one_is_traced(mapper, real)
    writer.kill.join
    File.binwrite(path, whole)
    toucher = Thread.new { loop { FileUtils.touch(path) && sleep(0.001) } }
    errors = record("--verbose", "-d", 0.3, "-p", mapper.pid, "-p", real.pid).stderr

    assert_includes 1..4, errors.scan(/analysed .*restless/).size
  ensure
    [writer, toucher].compact.each { |thread| thread.kill.join }
  end

  # The first is met before the real one, which has the very same file, and the others after it.
  def test_garbage_in_a_real_rubys_variables
    first = start_garbage(2)
    real = start_real
    results = assert_real_one_is_traced(first, *[1, 3, 4].map { |seed| start_garbage(seed) },
                                        start_garbage(5, "unserved"), real)

    assert_match(/pid #{first.pid} .*not laid out as Ruby/, results[:record].stderr)
    assert_operator results[:record].samples_in(/\[unreadable\]/), :>, 0
  end

  def test_a_real_ruby_that_starts_later_clears_the_file_that_garbage_had_refused
    garbage = start_garbage(2)
    shell = start("sh", "-c", 'read -r go; exec "$@"', "sh", real_command)
    result = recording("-p", garbage.pid, "-p", shell.pid, "--subprocesses",
                       "-p", start_worker.pid) do |tracer|
      ask(shell, "go")
      wait_until_attached(tracer, shell.pid)
      work(shell)
      work(shell)
    end

    assert_match(/pid #{garbage.pid} .*not laid out as Ruby/, result.stderr)
    assert_operator result.process(shell.pid)["samples"], :>, 0
  end

  def test_cycles_in_frames_and_in_the_list_of_ractors
    knots = %w[environments parents ractors].map { |kind| start_cycles(kind) }
    results = assert_real_one_is_traced(*knots, start_real)
    stacks = results[:record].stacks("--group-by", "process").keys

    knots.first(2).each do |knot|
      cut = stacks.select { |all| all.first.include?(knot.pid.to_s) && all.include?("[stack cut]") }
      assert_includes 1..200, cut.map(&:size).max
    end
    assert_match(/list of threads could not be read to the end/, results[:snapshot])
  end

  slow_test
  def test_a_long_made_up_list_of_threads
    real = start_real
    text, = run_bounded("snapshot", "-p", start_cycles("threads").pid, "-p", real.pid)

    assert_includes 1..2500, text.scan("[stack cut]").size
    assert_match(/list of threads could not be read to the end/, text)
    assert_match(/Worker\.serve/, text)
  end

  def test_what_takes_the_place_of_a_deleted_file_is_never_opened
    canary = script("secret", "canary")
    plants = { fifo: ->(path) { File.mkfifo(path) },
               device: ->(path) { system("mknod", path, "c", "1", "3", exception: true) },
               link: ->(path) { File.symlink(canary, path) } }
    real = start_real(plants.keys.map { |name| library("#{name}-native") })
    mapper = start_mapper("/", *plants.keys.map { |name| library(name) })
    planted = plants.flat_map do |name, plant|
      File.unlink(*(paths = ["#{dir}/#{name}", "#{dir}/#{name}-native"]))
      paths.flat_map { |path| [path, "#{path} (deleted)"] }.each(&plant)
    end

    refute(opened_during(canary, *planted) { assert_real_one_is_traced(mapper, real) })
  end

  # Without map_files, rbloupe goes by the path, and takes only the file that is mapped.
  def test_links_do_not_lead_out_of_a_root
    FileUtils.mkdir_p(inside = "#{dir}/root#{dir}")
    files = %w[absolute relative honest].map { |name| library(name) }
    File.symlink(files[0], "#{inside}/absolute")
    File.symlink("#{"../" * 30}#{files[1]}", "#{inside}/relative")
    File.link(files[2], "#{inside}/honest")
    words = ["-p", start_mapper("#{dir}/root", *files).pid, "-p", start_real.pid]

    [["ps"], ["snapshot"], ["record", "-d", 0.1, "--raw-file", "#{dir}/out.rbl"]].each do |command|
      escaped = opened_during(*files.first(2)) do
        assert(opened_during(files[2]) { run_bounded(command, words, through: WITHOUT_MAP_FILES) })
      end
      refute escaped
    end
  end

  private

  def asan? = File.binread(RBLOUPE).include?("__asan_init")

  def compiled(name)
    File.join(dir, name).tap do |program|
      source = Rigs.workload("impostors/#{name}.c")
      File.exist?(program) || system("cc", "-D_GNU_SOURCE", "-o", program, source, exception: true)
    end
  end

  def doctored(name)
    DoctoredElf.new("#{Rubies.prefix("#{Rubies.usual}-stripped")}/lib/libruby.so", "#{dir}/#{name}")
  end

  def library(name)
    original = Dir["#{Rubies.prefix(Rubies.usual)}/lib/ruby/*/*/fcntl.so"].first
    File.join(dir, name.to_s).tap { |path| FileUtils.cp(original, path) }
  end

  def start_ready(*command) = start(*command).tap { |one| assert_match(/^ready/, one.hear) }

  def start_mapper(root, *files) = start_ready(compiled("mapper"), root, files)

  def start_garbage(*words)
    preload = "LD_PRELOAD=#{File.dirname(own_ruby.first, 2)}/lib/libruby.so"
    start_ready("env", preload, compiled("garbage"), words)
  end

  def start_cycles(kind)
    start_ready("nice", own_ruby, Rigs.workload("impostors/cycles.rb"), kind)
  end

  def real_command = [*own_ruby, Rigs.workload("worker.rb")]

  def start_real(libraries = [])
    loads = libraries.map { |path| "Fiddle::Handle.new(#{path.dump}).disable_close\n" }.join
    start_ready(own_ruby, "-rfiddle", "-r", script(loads, "loads.rb"), real_command.last)
  end

  def cut_and_mend(path, whole)
    [whole.size / 2, 4096].each do |size|
      File.truncate(path, size)
      File.binwrite(path, whole.byteslice(size..), size)
      sleep 0.005
    end
  end

  def run_bounded(*words, through: [])
    text, errors, status = Open3.capture3(*TIME_LIMIT, *through, RBLOUPE,
                                          *words.flatten.map(&:to_s))
    assert_equal 0, status.exitstatus, "#{status} #{errors}"
    [text, errors]
  end

  # The real one is the last.
  def assert_real_one_is_traced(*processes)
    real = processes.last
    words = processes.flat_map { |process| ["-p", process.pid] }
    result = recording(words, EVERYTHING, through: TIME_LIMIT) { work(real) }
    snapshot, = run_bounded("snapshot", words)

    assert_equal [0, true], [result.status.exitstatus, result.json["complete"]], result.stderr
    assert_operator result.samples_in(/Worker\.work/), :>, 0
    assert_includes JSON.parse(run_bounded("ps", "--json", words).first).map { _1["pid"] }, real.pid
    assert_match(/Worker\.serve/, snapshot)
    { record: result, snapshot: snapshot }
  end

  def opened_during(*paths)
    events = IO.for_fd(syscall(INOTIFY_INIT))
    paths.each { |path| syscall(INOTIFY_ADD_WATCH, events.fileno, path, OPENED_OR_READ) }
    yield
    !events.wait_readable(0).nil?
  ensure
    events&.close
  end
end
