# frozen_string_literal: true

module Recompile
  # Tells rbloupe, in lines of JSON among whatever the JIT prints.
  class JsonReporter
    MARK = "\x1Erecompile "

    def initialize(plan)
      @counters = plan["counters"].map { IO.for_fd(_1) }
      @lacked = {}
      $stdout.sync = true
    end

    def status = 0

    def lack(what) = @lacked[what] ||= tell("lacks" => what)

    def start(number, _step) = tell("starts" => number)

    def time
      before = readings
      yield.tap { @spent = readings.zip(before).map { |now, earlier| now - earlier } }
    end

    def result(number, _step, made) = tell("ends" => number, "result" => made, "spent" => @spent)

    def obstacle(number, _step, reason) = tell("ends" => number, "obstacle" => reason.scrub)

    def finish = tell("finished" => true)

    private

    def readings
      [Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond),
       *@counters.map { _1.sysread(Vm::WORD).unpack1("Q") }]
    end

    def tell(message) = $stdout.write("#{MARK}#{JSON.generate(message)}\n")
  end
end
