# frozen_string_literal: true

module Recompile
  # Prints each compilation beside the recorded one, for a person.
  class TextReporter
    def initialize
      @different = 0
      @lacked = {}
    end

    def status = @different.zero? ? 0 : 3

    def lack(what) = @lacked[what] ||= $stderr.write("The recording lacks #{printable(what)}.\n")

    def start(_number, _step) = nil

    def time = yield

    # Code matches only if all its figures were recorded.
    def result(_number, step, result)
      recorded = step["result"].is_a?(Hash) ? step["result"] : {}
      keys = recorded.keys | (result["outcome"] == "compiled" ? result.keys : ["outcome"])
      figures = keys.map { figure(_1, result[_1], recorded[_1]) }
      line(step, result.values_at(*keys) == recorded.values_at(*keys), figures.join(", "))
    end

    def obstacle(_number, step, reason) = line(step, false, "cannot be replayed: #{reason}")

    def finish = puts(@different.zero? ? "All match." : "#{@different} differ.")

    private

    def printable(text) = text.gsub(/[^[:print:]]/) { _1.dump[1...-1] }

    def figure(key, now, was) = "#{key} #{now}#{" (recorded: #{was || "nothing"})" if now != was}"

    def line(step, matches, text)
      @different += 1 unless matches
      place = "#{step["method"]}#{", #{step["step"]} at #{step["at"]}" if step["step"]}"
      puts printable("#{matches ? "ok     " : "DIFFERS"} #{place}: #{text}")
    end
  end
end
