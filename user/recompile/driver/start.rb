# frozen_string_literal: true

# Has this Ruby's JIT repeat compilations that rbloupe recorded, and compares the results.
#
#   ruby THIS_FILE [RUBY_OPTION...]        exits with 3 if a result differs
#
# It needs Ruby 3.4 or 4.0 with Fiddle, on Linux and the recorded CPU. The bytecode is never run:
# the JIT's own functions are called with frames that hold stand-ins. But it writes to the VM's
# memory as the data at its end says, so run it only if you trust where that came from.
module Recompile
  # Neither JIT may compile anything of its own accord.
  OPTIONS = {
    "yjit" => %w[--yjit-disable --yjit-call-threshold=4000000000 --yjit-exec-mem-size=512],
    "zjit" => %w[--zjit-disable --zjit-call-threshold=4000000000]
  }.freeze
  STATS = { "yjit" => "--yjit-stats=quiet", "zjit" => "--zjit-stats-quiet" }.freeze
  NARROW_SHAPES = 128

  # A step cannot be repeated.
  class Obstacle < StandardError; end

  # Starts Ruby again with the options that the JIT needs, unless that has been done.
  def self.restart(jit, stats)
    return if ENV.delete("RECOMPILE_RESTARTED")

    options = [*OPTIONS.fetch(jit), *(STATS[jit] if stats)]
    exec({ "RECOMPILE_RESTARTED" => "1" }, File.realpath("/proc/self/exe"), "--disable-gems", "-W0",
         *options, *ARGV, $PROGRAM_NAME)
  end

  # A shape with a low id gives shorter code, so those ids are taken before a library takes them.
  def self.reserve_shapes
    first = RubyVM.stat(:next_shape_id)
    Array.new(NARROW_SHAPES) { Class.new.allocate.instance_variable_set(:"@spare#{_1}", nil) }
    (first...NARROW_SHAPES).to_a
  end

  def self.main(data)
    jit, stats = data.gets.split
    restart(jit, stats)
    spare_shapes = reserve_shapes
    %w[rubygems fiddle json].each { require _1 }
    plan, *recorded = data.each_line.map { JSON.parse(_1, freeze: true) }
    reporter = plan["for_rbloupe"] ? JsonReporter.new(plan) : TextReporter.new
    Session.new(jit, Ingredients.new(recorded.to_h, reporter), spare_shapes).run(plan, reporter)
    $stdout.flush
    exit!(reporter.status)
  end
end
