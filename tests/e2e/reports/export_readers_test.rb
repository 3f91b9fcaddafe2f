# frozen_string_literal: true

require "zlib"
require_relative "../support/cli_case"
require_relative "../support/rigs"

# The exports keep to what Parca, Pyroscope, KCachegrind and flamegraph.pl expect of a file.
class ExportReadersTest < Minitest::Test
  include CliCase

  RAILS = File.join(Rigs::CHECKOUT, "tests/replay/rails/recording.rbl")
  # What scrapers and their usual relabelling call the target, which would be rbloupe itself.
  SCRAPERS_LABELS = %w[job instance service_name container pod namespace node host].freeze
  # Field numbers in pprof's profile.proto.
  SAMPLES = 2
  TABLES = { mappings: 3, locations: 4, functions: 5 }.freeze
  STRINGS = 6
  PERIOD_TYPE = 11

  def test_pprof_ids_go_one_two_three_as_parca_requires
    ["", "--source exits", "--group-by thread", "--no-lines"].each do |options|
      file = pprof("#{RAILS} #{options}")
      TABLES.each do |name, field|
        ids = file[field].map { decode(_1)[1].first }

        assert_equal (1..ids.size).to_a, ids, "#{name} with #{options}"
      end
      assert_equal 1, file[PERIOD_TYPE].size
    end
  end

  def test_more_workers_and_threads_make_no_more_series
    expected = { "process" => "puma: cluster worker N: N [shop]", "thread" => "poolN N-N",
                 "ruby_container" => "web", "ruby_pod" => "shop/web-1", "state" => "interpreter" }

    [1..1, 2..40].each do |numbers|
      write_workers("a.jsonl", numbers)

      assert_equal [expected], series("a.jsonl")
    end
  end

  def test_no_label_is_one_that_a_scraper_would_replace
    write_workers("a.jsonl", 1..2, host: "alpha")
    write_workers("b.jsonl", 3..4, host: "beta")
    all = series("a.jsonl b.jsonl")

    assert_equal %w[alpha beta], all.map { _1["ruby_host"] }.sort
    assert_empty all.flat_map(&:keys) & SCRAPERS_LABELS
  end

  def test_a_long_name_fits_in_a_label_of_pyroscope
    write("a.jsonl", read("a.jsonl").sub('"main"', ("\e" * 600).to_json))

    assert_operator series("a.jsonl").first["thread"].bytesize, :<=, 2048
  end

  def test_pprof_picks_a_process_by_its_pid
    write_workers("a.jsonl", 1..3)
    output_of("report a.jsonl -o a.pb.gz")
    options = %w[-top -sample_index=samples -tagfocus=pid=4002 a.pb.gz]
    top, = Open3.capture2e(File.join(Rigs.folder("pprof"), "pprof"), *options, chdir: @folder)

    assert_match(/accounting for 2, .* of 6 total/, top)
  end

  def test_kcachegrind_tells_apart_functions_that_differ_only_in_their_folder
    write_call("<top (required)>", "/app/a/base.rb", "/app/b/base.rb")
    names = output_of("report a.jsonl -f callgrind").scan(/^c?fn=\(\d+\) (<top.*)/).flatten

    assert_equal ["<top (required)> - /app/a/base.rb", "<top (required)> - /app/b/base.rb"], names
  end

  def test_a_collapsed_frame_does_not_end_like_a_second_count
    write_call("<main>", "page 1.5", "page 2")

    assert_equal "<main> - page\\x201.5;<main> - page\\x202 7\n",
                 output_of("report a.jsonl -f collapsed --no-lines")
  end

  private

  def write_call(label, *paths)
    frames = paths.each.with_index(1).flat_map do |file, id|
      [{ event: "string", id: id + 1, bytes: file },
       { event: "frame", id: id, label: 1, path: id + 1, line: 4 },
       { event: "stack", id: id, caller: id - 1, frame: id }]
    end
    write_events("a.jsonl", [*EVENTS[..2], { event: "string", id: 1, bytes: label }, *frames,
                             { event: "samples", thread: 1, stack: 2, count: 7 }, EVENTS.last])
  end

  def write_workers(name, numbers, host: "example")
    workers = numbers.flat_map do |id|
      [{ event: "process", id: id, pid: 4000 + id, container_id: id.to_s * 12,
         container_name: "web", pod: "shop/web-1" },
       { event: "title", process: id, title: "puma: cluster worker #{id}: #{3000 + id} [shop]" },
       { event: "thread", id: id, process: id, tid: 5000 + id, name: "pool#{id} 00#{id}-a#{id}f" },
       { event: "samples", thread: id, stack: 1, place: 1, count: id }]
    end
    write_events(name, [EVENTS.first.merge(host: host, unix_ns: 10**18), *EVENTS[3..6], *workers,
                        { event: "clock", elapsed_ns: 10**9 }, EVENTS.last])
  end

  def pprof(words) = decode(Zlib.gunzip(output_of("report #{words} -f pprof", binmode: true)))

  # Each set of text labels, which is a series to Pyroscope.
  def series(words)
    file = pprof(words)
    file[SAMPLES].map do |sample|
      labels = decode(sample)[3].map { decode(_1) }.select { _1.key?(2) }
      labels.to_h { file[STRINGS].values_at(*_1[1], *_1[2]) }
    end.uniq
  end

  # A protocol buffer of numbers and bytes, as the values of each field.
  def decode(bytes)
    input = StringIO.new(bytes)
    fields = Hash.new { [] }
    until input.eof?
      field, type = varint(input).divmod(8)
      fields[field] = fields[field].push(type.zero? ? varint(input) : input.read(varint(input)))
    end
    fields
  end

  def varint(input)
    byte = input.readbyte
    byte < 128 ? byte : byte - 128 + (128 * varint(input))
  end
end
