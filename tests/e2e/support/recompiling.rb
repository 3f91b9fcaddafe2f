# frozen_string_literal: true

require_relative "tracing"

# Records with --for-replay, edits what was kept, and has it compiled again.
class RecompilingTest < TracingTest
  Replayed = Struct.new(:stdout, :stderr, :status) do
    # Each row's words up to the method, by that.
    def rows
      stdout.scan(/^  (matches|differs|not replayed) +(\d+) (.*\S)  +(\S.*)$/)
            .group_by(&:last).transform_values { |rows| rows.map { _1.first(3) } }
    end

    def verdict(method) = rows.fetch(method).map(&:first).uniq.join(", ")
  end

  attr_reader :ruby

  # The program's file is gone by the time that this returns.
  def keep(source, ruby: Rubies.usual, flags: %w[--yjit], filter: "Ledger::*", status: 0)
    @ruby = Rubies.path(ruby)
    file = script(source, "app.rb")
    record("--exits", "off", "--compiles", filter, "--for-replay", "--", @ruby, flags, file,
           status: status).tap { File.delete(file) }
  end

  def keep_ledger(**options) = keep(File.read(Rigs.workload("ledger.rb")), **options)

  def again(path, *words)
    stdout, stderr, status = rbloupe("replay", "--recompile", "--ruby", ruby, path, words)
    Replayed.new(stdout, stderr, status.exitstatus)
  end

  def as_lines(recording) = rbloupe("convert", recording.path, "-").first

  # A copy in which the block has changed each ingredient. It leaves one out by giving :drop.
  def edited(recording)
    lines = as_lines(recording).lines.filter_map do |line|
      event = JSON.parse(line)
      next line unless event["event"] == "ingredient"

      ingredient = JSON.parse(event["json"])
      next if yield(ingredient) == :drop

      "#{JSON.generate(event.merge("json" => JSON.pretty_generate(ingredient)))}\n"
    end
    script(lines.join, "edited.jsonl")
  end
end
