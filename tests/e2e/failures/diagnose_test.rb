# frozen_string_literal: true

require_relative "../support/tracing"

# Real failures of the walker and of the analysis, kept by --diagnose and run again by replay.
class DiagnoseTest < TracingTest
  DAMAGE = Rigs.workload("failures/damage.rb")
  SECRET = "hQz7#kX9@vW2!jY5" # Its first word is aligned, as a pointer to an object is.
  ERRORS = { "iseq" => "its iseq is another kind of object",
             "environment" => "its environment has no flags",
             "pointer" => "it points to memory that cannot be read",
             "body" => "its iseq has an unknown type, or endless parents",
             "label" => "one of its names is not a String" }.freeze
  DEPTH = 40 # The walker reads 32 frames at a time.
  SAME = "reaches the same error"

  def test_walks_that_are_led_to_a_secret_fail_alike_in_replay_and_do_not_keep_it
    commands = ERRORS.keys.map { "#{any_ruby} #{DAMAGE} #{_1} #{DEPTH}" }
    recording = with_secret { record("--diagnose", "-r", 999, "--", "sh", "-c", commands * "; ") }
    failures, left_out = recording.json.values_at("failures", "failures_left_out")
    damaged = failures.select { |failure| failure["stack"]&.any? { _1["method"] == "Object#spin" } }

    # Below the victim are <main>, and one more `nest` than the depth.
    assert_empty ERRORS.values.map { "control frame #{DEPTH + 3}: #{_1}" } -
                 damaged.map { _1["error"] }
    assert_operator left_out, :>, 100
    assert_operator failures.size + left_out, :>=, recording.json["unreadable_samples"]
    assert_operator replay(recording.path, status: [0, 3]).scan(/#{SAME}\n.*frame 43/).size, :>=, 13
    assert_no_secret recording
  end

  def test_without_the_flag_nothing_is_kept
    recording = with_secret { record("--", any_ruby, DAMAGE, "iseq") }

    assert_operator recording.json["unreadable_samples"], :>, 0
    assert_empty events(recording).grep(->(event) { event["event"].start_with?("failure") })
  end

  def test_a_wrong_layout_alone_gives_a_recording_and_other_bytes_give_a_difference
    recording = refused(patched(Rubies.usual) { |at| { at["ruby_version"] => "3.3.6\0" } })
    error = recording.json.dig("failures", 0, "error")

    assert_includes recording.stderr, "it is not laid out as Ruby 3.3.6 is: #{error}"
    assert_includes replay(recording.path), "#{SAME}\n    recorded: #{error}"
    moved = edited(recording) { _1["name"] == "vm.vm_pointer" ? _1.merge("value" => 8) : _1 }
    assert_match(/another result\n.*\n +replayed: a read at 0x\h+, which the recording does not/,
                 replay(moved, status: [3]))
    assert_predicate rbloupe("replay", moved).last, :success?
  end

  # This check copies the VM's stack of values, which are the program's own.
  needs_conda
  def test_a_layout_that_fails_on_the_stack_is_kept_too
    recording = refused(patched("3.3.6") { |at| { at["ruby_version"] => "3.2.2" } })

    assert_match(/its main thread's stack/, recording.json.dig("failures", 0, "error"))
    assert_includes replay(recording.path), SAME
    assert_no_secret recording
  end

  def test_a_refused_binary_is_refused_alike_from_a_part_of_its_bytes
    ruby = patched(Rubies.usual) { |at| { at["rb_profile_frames"] => "\xc3".b * 64 } }
    recording = refused(ruby)

    assert_includes replay(recording.path),
                    "#{SAME}\n    recorded: its execution context cannot be found"
    assert_operator kept_bytes(recording).sum(&:size), :<, File.size(library) / 4
    short = edited(recording) { _1 unless _1["event"] == "failure_input" }
    assert_includes replay(short, status: [1]), "the recording lacks a part of it"
    assert_match(/`record --diagnose` keeps/, record("-p", waiting(ruby), status: 1).stderr)
  end

  def test_a_binary_without_safe_probe_sites_is_traced_and_kept
    ruby = patched(Rubies.usual) { |_, bytes| { bytes.index("Entry should not be null") => "e" } }
    worker = start_worker(ruby, "--yjit")
    recording = recording("--diagnose", "-p", worker.pid) { work(worker) }
    failure = recording.json["failures"].find { _1["kind"] == "probe_sites" }

    assert_match(/\Ano safe place for the probes/, failure["error"])
    assert_includes recording.process["exits_reason"], "#{failure["error"]} (--diagnose has kept"
    assert_includes replay(recording.path), "#{SAME}\n    recorded: #{failure["error"]}"
  end

  private

  def library = File.join(dir, "libruby.so")

  def with_secret
    ENV["SECRET"] = SECRET
    yield
  ensure
    ENV.delete("SECRET")
  end

  # The command of a Ruby with a copy of its library. The block gives new bytes by offset.
  def patched(name)
    FileUtils.cp(File.join(Rubies.prefix(name), "lib/libruby.so"), library)
    symbols = IO.popen(["nm", "-D", library], &:read).scan(/^(\h+) \w (\w+)/)
    yield(symbols.to_h { |address, symbol| [symbol, address.hex] }, File.binread(library))
      .each { |offset, bytes| File.binwrite(library, bytes, offset) }
    ["env", "LD_PRELOAD=#{library}", Rubies.path(name), "--disable-gems"]
  end

  # The pid of a Ruby that holds the secret on its stack, as the bits of a Fixnum.
  # It has eight frames of 56 bytes, which a layout with frames of 64 takes for seven and copies.
  def waiting(ruby)
    code = <<~RUBY
      def wait = puts || ($stdout.flush && gets)
      def hold(number, depth) = depth.zero? ? wait : hold(number, depth - 1)
      hold(ENV["SECRET"].unpack1("Q") >> 1, 2)
    RUBY
    with_secret { start(ruby, "-e", code).tap(&:hear).pid }
  end

  def refused(ruby)
    record("--diagnose", "-p", waiting(ruby), status: 1).tap do |recording|
      assert_empty recording.processes
      assert_match(/--diagnose has kept/, recording.stderr)
    end
  end

  def replay(path, status: [0])
    text, errors, result = rbloupe("replay", "--compare", path)
    assert_includes status, result.exitstatus, text + errors
    text
  end

  def events(recording) = rbloupe("convert", recording.path, "-").first.lines.map { JSON.parse(_1) }

  def edited(recording, &block)
    lines = events(recording).filter_map(&block).flatten.map { "#{JSON.generate(_1)}\n" }
    script(lines.join, "edited.jsonl")
  end

  def bytes_of(value)
    case value
    when Hash then [value["hex"]].pack("H*")
    when Integer then [value].pack("Q")
    else value.to_s.match?(/\A\d{16,}\z/) ? [value.to_i].pack("Q") : value.to_s.b
    end
  end

  def kept_bytes(recording)
    events(recording).select { _1["event"] == "failure_bytes" }.map { bytes_of(_1["bytes"]) }
  end

  # Not even four of its bytes in a row, in any field, as text or as a number.
  def assert_no_secret(recording)
    everything = events(recording).flat_map(&:values).map { bytes_of(_1) }.join("\0")
    pieces = (SECRET * 2).chars.each_cons(4).map(&:join).uniq

    refute_empty kept_bytes(recording)
    assert_empty(pieces.select { everything.include?(_1) })
  end
end
