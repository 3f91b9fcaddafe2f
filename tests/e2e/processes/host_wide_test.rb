# frozen_string_literal: true

require_relative "../support/apps"
require_relative "../support/tracing"

# Real applications, traced together by one recording of the whole host.
class HostWideTest < TracingTest
  def methods_of(stacks, pid)
    own = stacks.keys.select { |frames| frames.first.match?(/\b#{pid}\b/) }
    own.flatten.map { _1.split(" - ").first }
  end

  slow_test
  def test_rubocop_and_each_rails_worker_show_their_own_methods
    Apps.rails do |shop|
      linter = nil
      result = recording("--exits", "exact", "--rate", 499) do
        linter = start(Apps.rubocop(files: %w[set.rb]))
        shop.load(requests: 600, seconds: 60)
        linter.output.read
        linter.finish
      end
      stacks = result.stacks("--group-by", "process")

      assert_includes methods_of(stacks, linter.pid), "RuboCop::Cop::Commissioner#investigate"
      shop.workers.each_with_index do |pid, index|
        assert_match(/\Apuma: cluster worker #{index}/, result.process(pid)["title"])
        assert_includes methods_of(stacks, pid), "ProductsController#index"
        assert_empty methods_of(stacks, pid).grep(/RuboCop/)
      end
    end
  end
end
