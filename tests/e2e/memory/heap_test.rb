# frozen_string_literal: true

require_relative "../support/tracing"

# `rbloupe heap`, against ObjectSpace.
class HeapTest < TracingTest
  RUBIES = [*Rubies::YJIT, *Rubies::STRIPPED, Rubies::DEBIAN_3_4, "debian13", "hardened", "static",
            "musl"].freeze

  # It waits with garbage that the GC has found and not swept. Later it counts what it has.
  OBJECTS = <<~'RUBY'
    module Shop; Cart = Struct.new(:total); class Line; def initialize = (@a = @b = @c = @d = 1); end; end
    class Garbage; end
    kept = [Array.new(5000) { Shop::Cart.new }, Array.new(3000) { Shop::Line.new },
            Array.new(300) { Shop::Line.new.extend(Comparable) }, Array.new(700) { "s" * 500 },
            Class.new(Shop::Line).then { |type| Array.new(200) { type.new } }, "hunter2".dup]
    counts = Hash.new(0).compare_by_identity
    class_of = Kernel.instance_method(:class)
    line = String.new(capacity: 100)
    GC.start
    garbage = Array.new(100_000) { Garbage.new }
    garbage.clear
    GC.start(immediate_sweep: false)
    $stdout.syswrite("ready\n")
    $stdin.sysread(1, line)
    GC.disable
    all = []
    ObjectSpace.each_object { |object| all << object }
    all.each { |object| counts[class_of.bind_call(object)] += 1 }
    puts counts.map { |type, count| "#{type.name || "anonymous subclass of #{type.superclass}"}=#{count}" }.join(",")
    $stdout.flush
    sleep if kept
  RUBY

  RUBIES.each do |name|
    define_method("test_each_class_has_the_count_that_object_space_has_on_#{name}") do
      process = start_objects(name)
      heap = heap_of(process)
      counts = heap["classes"].to_h { _1.values_at("class", "count") }
      expected = process.tap(&:say).hear.split(",").to_h { _1.split("=") }

      assert heap["exact"]
      assert_equal [5000, 3300, 200],
                   counts.values_at("Shop::Cart", "Shop::Line", "anonymous subclass of Shop::Line")
      (expected.keys | (counts.keys - ["(internal objects)"])).each do |type|
        assert_in_delta expected[type].to_i, counts[type].to_i, slack(type, expected), type
      end
    end
  end

  def test_the_text_has_the_largest_classes_and_no_contents
    process = start_objects(Rubies.usual)
    text, = rbloupe("heap", "-p", process.pid)

    assert_match(/^ +5,000 +195 KiB +\d+\.\d% +Shop::Cart$/, text)
    refute_match(/hunter2|changed/, text + heap_of(process).to_json)
  end

  def test_a_heap_that_changes_says_so_and_keeps_its_lasting_objects
    process = start(any_ruby, "--disable-gems", "-e", <<~RUBY).tap(&:hear)
      Kept = Class.new
      kept = Array.new(1_000_000) { Kept.new }
      $stdout.syswrite("ready\\n")
      loop { Array.new(1000) { "garbage" * 2 } }
    RUBY
    heap = Rigs.wait_for("a read beside a run") { heap_of(process).then { _1 unless _1["exact"] } }

    assert_equal 1_000_000, heap["classes"].find { _1["class"] == "Kept" }["count"]
    assert_operator heap["meanwhile"]["allocated"], :>, 0
  end

  def test_a_heap_with_ractors_is_never_exact
    code = "Ractor.new { sleep }; sleep 0.2; $stdout.syswrite(%(ready\n)); sleep"

    assert_same false, heap_of(start(any_ruby, "-W0", "-e", code).tap(&:hear))["exact"]
  end

  def test_a_leak_is_named_though_its_process_ends_in_the_watch
    process = start(any_ruby, "--disable-gems", "-e", <<~RUBY).tap(&:hear)
      Lost = Class.new
      kept = []
      $stdout.syswrite("ready\\n") && $stdin.gets
      18.times { 5000.times { kept << Lost.new }; GC.start; sleep 0.5 }
    RUBY
    Open3.popen3(RBLOUPE, "heap", "--watch", "15", "-p", process.pid.to_s) do |_, out, err|
      err.gets && process.say

      assert_match(/It has ended.*kept growing.*Lost: [\d,]+ more\s+allocated in .* -e:4/m,
                   out.read)
    end
  end

  def test_an_older_ruby_says_what_it_needs
    process = start(Rubies.path("debian12"), "-e", "$stdout.syswrite(%(up\n)); sleep").tap(&:hear)

    assert_match(/needs Ruby 3.3/, heap_of(process)["classes_reason"])
  end

  private

  def start_objects(name)
    start(Rubies.command(name), "--disable-gems", "-e", OBJECTS).tap do |process|
      process.hear
      Rigs.wait_for("it to wait") { File.read("/proc/#{process.pid}/stat").include?(") S ") }
    end
  end

  def heap_of(process) = JSON.parse(rbloupe("heap", "--json", "-p", process.pid).first).first

  # The program's own count has one more Array, in which it gathers the objects.
  def slack(type, expected) = (expected[type].to_i / 100) + (type == "Array" ? 1 : 0)
end
