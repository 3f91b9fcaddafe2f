# frozen_string_literal: true

require "minitest/autorun"
require_relative "../support/rigs"

# The manual and the tree name each other's files, and every one that they name is there.
class DocsTest < Minitest::Test
  LINK = /\]\(([^)\s]+)\)/
  SOURCE_PATH = %r{(?<![\w/.-])(?:bpf|docs|include|tests|tools|user)/[\w./*-]*[\w/*]}
  PAGE_PATH = %r{(?<![\w/.-])docs/[\w/-]+\.md(?:\#[\w-]+)?}

  def test_every_link_leads_to_a_file_and_its_heading
    links = mentions(pages, LINK).reject { |_, target| target.start_with?("https://") }

    assert_empty(links.reject { |page, target| reachable?(target, from: page) })
  end

  def test_every_path_in_the_manual_exists
    assert_empty(mentions(pages, SOURCE_PATH).select { |_, path| files(path).empty? })
  end

  def test_every_page_that_the_code_names_exists
    code = files("{bpf,include,tests,tools,user}/**/*").select { File.file?(in_checkout(_1)) }

    assert_empty(mentions(code, PAGE_PATH).reject { |_, page| reachable?(page, from: "README.md") })
  end

  def test_the_readme_links_to_every_page
    assert_empty files("docs/**/*.md") - mentions(["README.md"], LINK).map(&:last)
  end

  private

  def in_checkout(path) = File.join(Rigs::CHECKOUT, path)
  def files(glob) = Dir.glob(glob, base: Rigs::CHECKOUT)
  def read(path) = File.read(in_checkout(path), encoding: "UTF-8").scrub
  def pages = files("{*,docs/**/*}.md")

  # Pairs of a file and something in it that the pattern matches.
  def mentions(paths, pattern)
    paths.flat_map { |path| [path].product(read(path).scan(pattern).flatten) }
         .tap { refute_empty _1 }
  end

  def reachable?(target, from:)
    file, anchor = target.split("#")
    path = file.empty? ? from : File.join(File.dirname(from), file)
    File.exist?(in_checkout(path)) && (anchor.nil? || anchors(path).include?(anchor))
  end

  # A heading's anchor is its words in lower case, with a hyphen for each space.
  def anchors(page)
    read(page).scan(/^#+ (.*)/).flatten.map { _1.downcase.gsub(/[^\w -]/, "").tr(" ", "-") }
  end
end
