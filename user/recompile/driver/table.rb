# frozen_string_literal: true

module Recompile
  # Prints each compilation beside the recorded one, for a person.
  class Table
    def initialize
      @different = 0
      @lacked = {}
    end

    def status = @different.zero? ? 0 : 3

    def lack(what) = @lacked[what] ||= $stderr.write("The recording lacks #{printable(what)}.\n")

    def start(_number, _step) = nil

    def time = yield

    def result(_number, step, result)
      recorded = step["result"]
      figures = recorded.map do |key, value|
        result[key] == value ? "#{key} #{value}" : "#{key} #{result[key]} (recorded: #{value})"
      end
      line(step, recorded <= result, figures.join(", "))
    end

    def obstacle(_number, step, reason) = line(step, false, "cannot be replayed: #{reason}")

    def finish = puts(@different.zero? ? "All match." : "#{@different} differ.")

    private

    def printable(text) = text.gsub(/[^[:print:]]/) { _1.dump[1...-1] }

    def line(step, matches, text)
      @different += 1 unless matches
      place = "#{step["method"]}, #{step["step"]} at #{step["at"]}"
      puts printable("#{matches ? "ok     " : "DIFFERS"} #{place}: #{text}")
    end
  end
end
