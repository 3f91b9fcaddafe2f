# frozen_string_literal: true

require_relative "../support/cli_case"

# What `make install` puts beside the program, read by groff and by bash. It needs no privileges.
class ManualsTest < Minitest::Test
  include CliCase

  INSTALL = File.expand_path("../../../tools/install.sh", __dir__)

  def setup
    super
    system(INSTALL, PROGRAM, path("usr"), exception: true)
  end

  def test_each_commands_man_page_has_all_that_its_help_has
    output_of("help --commands").split.each do |command|
      text, warnings, = Open3.capture3("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n",
                                       path("usr/share/man/man1/rbloupe-#{command}.1"))
      words = output_of("help #{command}").gsub(/^Usage:|^\S.*:$/, "").split

      assert_equal ["", []], [warnings, words - text.split], command
      assert_includes read("usr/share/man/man1/rbloupe.1"), command
    end
  end

  def complete(*words)
    script = '. "$0"; COMP_WORDS=(rbloupe "$@"); COMP_CWORD=$#; _rbloupe; echo "${COMPREPLY[*]}"'
    Open3.capture2("bash", "-c", script, path("usr/share/bash-completion/completions/rbloupe"),
                   *words, chdir: @folder).first.split
  end

  def test_bash_completes_commands_options_values_and_files
    assert_equal %w[record replay report], complete("re").sort
    assert_equal %w[--raw-file --rate], complete("record", "--ra").sort.reverse
    assert_equal %w[auto exact off], complete("record", "--exits", "")
    assert_equal %w[flamegraph], complete("report", "--format", "=", "fl")
    assert_equal %w[a.jsonl], complete("report", "a")
    assert_equal %w[dashboard], complete("history", "d")
    assert_empty complete("record", "--duration", "")
    assert_includes complete("record", "--", "bas"), "bash"
  end
end
