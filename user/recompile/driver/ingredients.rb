# frozen_string_literal: true

module Recompile
  # The recorded ingredients, and the stand-in that has been made of each.
  class Ingredients
    def initialize(recorded, reporter)
      @recorded = recorded.compact
      @reporter = reporter
      @made = {}
    end

    def steps = @recorded.select { |_, ingredient| ingredient["step"] }.sort

    def each_reference(*kinds)
      @recorded.each { |id, one| yield({ "id" => id }, one) if kinds.include?(one["is"]) }
    end

    # What a reference stands for. One that the recording lacks is reported, and gives nil.
    def fetch(reference, what)
      @recorded[reference["id"]] || lack("#{what} (ingredient #{reference["id"]})")
    end

    def lack(what) = @reporter.lack(what).then { nil }

    # Yields the ingredient, or nil, the first time that it is asked for.
    def make(reference, what)
      @made.fetch([reference["id"], what]) do |key|
        @made[key] = yield(fetch(reference, what))
      end
    end
  end
end
