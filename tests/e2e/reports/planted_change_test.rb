# frozen_string_literal: true

require_relative "../support/tracing"

# `diff` on recordings of two releases of a real program.
class PlantedChangeTest < TracingTest
  PROGRAM = <<~RUBY
    class Cart
      def total(price) = price + price
      def list = 20_000.times { total(1) }
      def audit = 20_000.times { total(2) }
      def overflow(price) = price - 1
    end
    cart = Cart.new
    100.times { cart.overflow(1) }
    until Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) > Float(ARGV[0])
      cart.list
      cart.total((2**62) - 1)
      # planted
    end
  RUBY

  def test_the_planted_method_and_exit_are_new_and_moved_code_is_not
    old = release("20261201", PROGRAM, 0.5, 499)
    planted = PROGRAM.sub("# planted", "cart.audit; 9.times { cart.overflow(-(2**62)) }")
    new = release("20261225", "\n\n\n#{planted}", 0.8, 997)
    output, errors, status = rbloupe("diff", old, new, "--format", "json")
    result = JSON.parse(output)
    grown = result["total_time"].select { _1["change"] == "up" }.map { _1["method"] }
    sites = result["exit_sites"].to_h { [_1.values_at("insn", "method"), _1] }

    assert_equal 3, status.exitstatus, errors
    assert_includes grown, "Cart#audit"
    refute_includes grown, "Cart#list"
    assert_equal "up", sites.fetch(%w[opt_minus Cart#overflow])["change"]
    assert_equal([2, 5], %w[old new].map { sites.dig(%w[opt_plus Cart#total], _1, "line") })
  end

  private

  def release(name, text, seconds, rate)
    FileUtils.mkdir_p(File.join(dir, "releases", name))
    record("-r", rate, "--budget", 100, "--", any_ruby, "--disable-gems", "--yjit",
           script(text, "releases/#{name}/shop.rb"), seconds).path
  end
end
