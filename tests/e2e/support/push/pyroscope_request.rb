# frozen_string_literal: true

require "zlib"
require_relative "message"

module Push
  # A push.v1.PushRequest, held to the rules by which Pyroscope's distributor takes one in.
  class PyroscopeRequest
    PATH = "/push.v1.PusherService/Push"
    TYPE = "application/proto"
    UUID = /\A\h{8}-\h{4}-4\h{3}-[89ab]\h{3}-\h{12}\z/

    attr_reader :profiles, :size, :pprof

    def initialize(body, headers)
      series, *others = Message.new(body, 1).many(1, 1..3)
      file, *more = series.many(2, 1..2)
      Push.insist(others.empty? && more.empty?, "a retry of this could count some profiles twice")
      Push.insist(headers["connect-protocol-version"] == "1", "no version of Connect")
      Push.insist(UUID.match?(file.text(2)), "a bad id")
      bytes = Zlib.gunzip(@pprof = file.bytes(1))
      Push.insist((@size = bytes.bytesize) <= 2 << 20, "larger than a burst")
      @profiles = [profile_of(file.text(2), labels_of(series), Message.new(bytes, 1..15))]
    end

    private

    def labels_of(series)
      labels = Push.unique_hash(series.many(1, 1..2).map { [_1.text(1), _1.text(2)] })
      Push.insist(labels.keys.all?(/\A[a-z_]\w*\z/i), "a bad name of a label")
      Push.insist(labels["service_name"] && labels["__name__"], "no service or name")
      Push.insist(labels.delete("__delta__") == "false", "allocations would be subtracted")
      labels
    end

    def string(message, number) = @strings.fetch(message.int(number))

    def by_id(messages)
      Push.unique_hash(messages.map { [_1.int(1), _1] }).tap { Push.insist(!_1[0], "an id is 0") }
    end

    def profile_of(id, labels, pprof)
      @strings = pprof.texts(6)
      Push.insist(@strings.first == "", "the first string is not empty")
      type = [1, 11].map { pprof.one(_1, 1..2) }.flat_map { [string(_1, 1), string(_1, 2)] }
      frames = frames_of(pprof)
      Profile.new(id, [labels.delete("__name__"), *type].join(":"), labels, pprof.int(9),
                  pprof.int(10), pprof.int(12), pprof.many(2, 1..3).map { sample_of(_1, frames) })
    end

    def frames_of(pprof)
      mappings = by_id(pprof.many(3, 1..10))
      functions = by_id(pprof.many(5, 1..5))
      by_id(pprof.many(4, 1..5)).transform_values do |location|
        line, = location.many(4, 1..3)
        function = functions.fetch(line.int(1))
        Push.insist(mappings.fetch(location.int(2)).int(7) == 1, "it would be symbolized")
        Push.frame(string(function, 2), string(function, 4), line.int(2))
      end
    end

    def sample_of(sample, frames)
      values = sample.ints(2)
      labels = Push.unique_hash(sample.many(3, 1..4).map { [string(_1, 1), string(_1, 2)] })
      Push.insist(values.size == 1 && (labels.keys - ["endpoint"]).empty?, "a bad sample")
      Sample.new(sample.ints(1).reverse.map { frames.fetch(_1) }, labels["endpoint"], values.first)
    end
  end
end
