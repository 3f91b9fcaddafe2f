# frozen_string_literal: true

# What 1,000 hosts would push, if each ran the shop under full load on this machine's cores.
#
#   fleet.rb
#
# It records a minute at the rate of `serve`, and pushes that as one host and then as a second. Each
# further host adds what the second did. Bytes are those of the requests' bodies.
require_relative "support/bench"
require_relative "../../tests/e2e/support/apps"
require_relative "../../tests/e2e/support/push/recordings"

HOSTS = 1000
MINUTES_A_DAY = 24 * 60
RECORDED = { "Defaults" => %w[--budget 0.3],
             "--wall --allocations" => %w[--wall --allocations] }.freeze

# By protocol: a host's bytes, and the whole fleet's series.
def pushed(recording, left_out)
  Push::Receiver.run do |receiver|
    series = %w[first second].map do |host|
      labels = ["--label=host=#{host}", *left_out.map { "--label=#{_1}=" }]
      Push::Recordings.push(recording, receiver.options, labels)
      Push::PROTOCOLS.keys.map { receiver.profiles(_1).flat_map(&:series).uniq.size }
    end
    Push::PROTOCOLS.keys.zip(*series).to_h do |to, one, two|
      [to, [receiver.taken(to).sum { _1.body.bytesize } / 2, one + ((HOSTS - 1) * (two - one))]]
    end
  end
end

def rows_for(name, recording)
  few = pushed(recording, %w[endpoint])
  pushed(recording, []).map do |to, (bytes, series)|
    daily = bytes * HOSTS * MINUTES_A_DAY
    [name, to, (bytes / 1e3).round, (daily / 1e9).round, series, few[to].last]
  end
end

Dir.mktmpdir do |folder|
  Apps.rails do |shop|
    shop.load(requests: 6000, seconds: 60)
    RECORDED.each do |name, options|
      Bench.recording("--pid", shop.pid, "--rate", 19, *options, keep: "#{folder}/#{name}.rbl") do
        shop.load(requests: 10**9, seconds: 60)
      end
    end
  end
  rows = RECORDED.keys.flat_map { rows_for(_1, "#{folder}/#{_1}.rbl") }
  Bench.table(["Options", "To", "kB a minute from a host", "GB a day from all", "Series",
               "Series without endpoints"], rows)
end
