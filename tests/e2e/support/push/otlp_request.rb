# frozen_string_literal: true

require "zlib"
require_relative "message"

module Push
  # An ExportProfilesServiceRequest of OTLP 1.11, held to the rules in its specification, and to
  # those by which Parca and Pyroscope take one in.
  class OtlpRequest
    PATH = "/v1development/profiles"
    TYPE = "application/x-protobuf"
    TABLES = { mappings: [1, 1..5], locations: [2, 1..4], functions: [3, 1..4], links: [4, 1..2],
               attributes: [6, 1..3], stacks: [7, 1] }.freeze

    attr_reader :profiles, :size

    def initialize(body, headers)
      body = Zlib.gunzip(body) if headers["content-encoding"] == "gzip"
      request = Message.new(body, 1..2)
      @size = body.bytesize
      read_dictionary(request.one(2, 1..7))
      @profiles = request.many(1, 1..3).flat_map { profiles_of(_1) }
      Push.insist(@profiles.any?, "no profile")
      @tables.each do |name, table|
        Push.insist((@used[name].keys | [0]).size == table.size, "some #{name} are not used")
      end
    end

    private

    def read_dictionary(dictionary)
      @tables = TABLES.transform_values { dictionary.many(*_1) }.merge(strings: dictionary.texts(5))
      @used = @tables.transform_values { {} }
      @frames = {}
      @tables.each { |name, table| Push.insist(table.first&.empty?, "#{name}[0] is not empty") }
      (1..7).each { Push.insist(dictionary.all(_1).dup.uniq!.nil?, "table #{_1} has duplicates") }
    end

    def at(table, index)
      @used[table][index] = true
      @tables[table][index] or raise Invalid, "#{table} has no #{index}"
    end

    def string(message, number) = at(:strings, message.int(number))

    def attributes(message, number)
      entries = message.ints(number).map { at(:attributes, _1) }
      Push.unique_hash(entries.map { [string(_1, 1), _1.one(2, 1).text(1)] })
    end

    def profiles_of(origin)
      pairs = origin.one(1, 1..3).many(1, 1..3).map { [_1.text(1), _1.one(2, 1).text(1)] }
      labels = Push.unique_hash(pairs)
      Push.insist(labels["service.name"], "no service.name")
      origin.many(2, 1..3).flat_map do |scoped|
        Push.insist(scoped.one(1, 1..4).text(1) == "rbloupe", "no scope")
        scoped.many(2, 1..11).map { profile_of(_1, labels) }
      end
    end

    def profile_of(profile, labels)
      type = [1, 5].map { profile.one(_1, 1..2) }.flat_map { [string(_1, 1), string(_1, 2)] }
      is_cpu = type == %w[samples count cpu nanoseconds]
      type = is_cpu ? ["process_cpu", *type.last(2) * 2] : [type[2], *type]
      period = profile.int(6)
      samples = profile.many(2, 1..5).map { sample_of(_1, is_cpu ? period : 1) }
      Push.insist(profile.bytes(7).bytesize == 16 && profile.bytes(7).sum.positive?, "a bad id")
      Profile.new(profile.bytes(7), type.join(":"), labels, profile.fixed64(3), profile.int(4),
                  period, samples)
    end

    def sample_of(sample, factor)
      values = sample.ints(4)
      stack = (@frames[-1 - sample.int(1)] ||= at(:stacks, sample.int(1)).ints(1))
      Push.insist(values.size == 1 && stack.any?, "a sample lacks its one value, or its stack")
      Sample.new(stack.reverse.map { @frames[_1] ||= frame_of(at(:locations, _1)) },
                 attributes(sample, 2)["endpoint"], values.first * factor)
    end

    def frame_of(location)
      line, = location.many(3, 1..3)
      function = at(:functions, line.int(1))
      Push.insist(attributes(location, 4) == { "profile.frame.type" => "ruby" }, "no frame type")
      Push.frame(string(function, 1), string(function, 3), line.int(2))
    end
  end
end
