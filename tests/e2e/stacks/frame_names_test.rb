# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/tracing"

# Frames that are named by a file: compiled templates, and the parsing of a loaded one.
class FrameNamesTest < TracingTest
  PARSING = "<parse and compile large.rb>"
  SLOW_TO_PARSE = "def unused\n#{"a = { b: [1, 2].map { |c| c * 2 } }\n" * 5_000}end\n".freeze

  def view = Regexp.escape(Rigs.workload("shop/app/views/products/index.html.erb"))

  def test_a_view_of_rails_is_named_by_its_file
    result = Apps.rails(workers: 1) do |shop|
      # The first request compiles the view, in a frame that has its path and another name.
      shop.load(requests: 1, seconds: 60, only: :products)
      recording("--rate", 999, "--exits", "off", "-p", shop.pid) do
        shop.load(requests: 40, seconds: 60, only: :products)
      end
    end
    labels = result.stacks.keys.flatten.filter_map { _1[/\A(?:block in )?(.*) - #{view}/, 1] }

    assert_match(/products_index_html_erb__/, rbloupe("convert", result.path, "-").first)
    assert_equal ["products/index.html.erb"], labels.uniq
    assert_predicate rbloupe("replay", "--compare", result.path).last, :success?
  end

  # Gives the stacks of a script that runs `code` on a large file's `path` for a while.
  def stacks_of(ruby, code, before: "")
    program = script(<<~RUBY)
      path = ARGV.first
      #{before}
      def cpu = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
      stop = cpu + 0.3
      #{code} while cpu < stop
    RUBY
    record("--rate", 999, "--", Rubies.path(ruby), "--disable-gems", program,
           script(SLOW_TO_PARSE, "large.rb")).stacks
  end

  def assert_mostly_parsing(stacks, method)
    inside = stacks.select { |frames, _| frames.any?(/#{method} \[c function\]/) }
    frame = "#{PARSING} - #{dir}/large.rb"

    assert_operator inside.sum { |frames, count| frames.count(frame) == 1 ? count : 0 },
                    :>, 0.8 * inside.values.sum
    assert_empty inside.keys.flatten.grep(/unreadable/)
  end

  ["3.2.2", *Rubies::YJIT, Rubies::DEBIAN_3_4].each do |ruby|
    define_method("test_parsing_a_loaded_file_names_it_on_#{ruby}") do
      assert_mostly_parsing(stacks_of(ruby, "load path"), "load")
    end
  end

  def test_loading_cached_bytecode_names_its_file_once
    stacks = stacks_of(Rubies.usual, "RubyVM::InstructionSequence.load_from_binary(binary)",
                       before: "binary = RubyVM::InstructionSequence.compile_file(path).to_binary")

    assert_mostly_parsing(stacks, "load_from_binary")
  end
end
