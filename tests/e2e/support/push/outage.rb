# frozen_string_literal: true

require_relative "../serving"
require_relative "receiver"

module Push
  # A `serve` that pushes both ways to a receiver with one fault, and the check of its accounts.
  class Outage
    FAULTS = { "down" => nil, "slow" => nil, "429" => [429, { "Retry-After" => 1 }],
               "413" => [413], "500" => [500] }.freeze
    # Works a tenth of the time, in stacks that keep changing.
    WORKLOAD = <<~'RUBY'
      $stdout.sync = true
      200.times { eval "def m#{_1}(left) = left < 1 ? 9000.times(&:to_s) : send(\"m\#{rand(200)}\", left - 1)" }
      puts "ready"
      loop { start = Time.now; m0(20) while Time.now - start < 0.02; sleep 0.18 }
    RUBY

    attr_reader :fault, :serving

    # Yields one for each fault, all tracing `pid` at once. Gives what is wrong with the accounts.
    def self.of_each_kind(pid, *options, slowness:)
      Dir.mktmpdir("rbloupe-outage") do |dir|
        outages = FAULTS.keys.map { new(_1, "#{dir}/#{_1}", slowness) }
        begin
          outages.each { _1.start("-p", pid, "--rotate", "2s", "--rate", 199, *options) }
          outages.map(&:serving).each(&:wait_until_live)
          yield outages
        ensure
          outages.map { Thread.new(_1, &:stop) }.each(&:join)
        end
        outages.flat_map(&:problems)
      end
    end

    # While it is slow, the receiver takes each request after as many seconds as `slowness` gives.
    def initialize(fault, dir, slowness)
      @fault = fault
      @dir = dir
      @problems = []
      @receiver = Receiver.new(down: fault == "down", handler: lambda do |_|
        until_time = Rigs.now + (fault == "slow" ? slowness.call : 0)
        sleep 0.05 while !@mended && Rigs.now < until_time
        FAULTS[fault] unless @mended
      end)
    end

    def start(*options)
      @serving = Serving.new([Serving::RBLOUPE, "serve", "--listen", 0, "--dir", @dir, *options,
                              @receiver.options], "#{@dir}.log")
    end

    def mend
      @mended = true
      @receiver.listen
    end

    def stop
      @problems << "serve failed: #{serving.log}" if serving && !serving.stop.success?
      @receiver.close
    end

    # Checks that each sample is in exactly one account. Gives them by protocol and outcome.
    def accounts
      text = serving.body("/metrics")
      PROTOCOLS.keys.to_h do |to|
        counts = text.scan(/^rbloupe_push_samples_total\{to="#{to}",outcome="(\w+)"\} (\d+)/).to_h
        counts = counts.transform_values(&:to_i)
                       .merge("waiting" => Serving.sum(text, "push_waiting_samples", to: to).to_i)
        taken = Serving.sum(text, "samples_total").to_i
        @problems << "#{to}: #{counts} of #{taken}" unless counts.values.sum == taken
        [to, counts.select { |_, count| count.positive? }]
      end
    end

    def dropping? = accounts.values.all? { (_1.keys - %w[delivered waiting]).any? }
    def delivering? = accounts.values.all? { _1["delivered"] }

    # By protocol: how many samples arrived, and how many `serve` said at its end had not.
    def totals
      PROTOCOLS.keys.to_h do |to|
        lost = serving.log[/--#{to}: ([\d,]+) of .* not delivered/, 1].to_s.delete(",").to_i
        [to, [@receiver.cpu_samples(to), lost]]
      end
    end

    # The recordings say how many samples there were.
    def problems
      @receiver.check
      words = [Serving::RBLOUPE, "report", @dir, "--source", "cpu", "--format", "collapsed"]
      recorded = IO.popen(words, &:readlines).sum { _1.split.last.to_i }
      wrong = totals.reject { |_, counts| recorded.positive? && counts.sum == recorded }
      (@problems + wrong.map { |to, counts| "#{to}: #{counts} of #{recorded} recorded" })
        .map { "#{fault}: #{_1}" }
    end
  end
end
