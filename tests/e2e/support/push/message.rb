# frozen_string_literal: true

module Push
  class Invalid < StandardError; end

  def self.insist(truth, what) = truth || raise(Invalid, what)

  # A protocol buffer, read by field number. It shares nothing with rbloupe's .proto files.
  class Message
    # `numbers` are the fields that its specification has.
    def initialize(bytes, numbers)
      @bytes = bytes
      @fields = {}
      @at = 0
      read_field while @at < bytes.bytesize
      Push.insist((@fields.keys - [*numbers]).empty?, "unknown fields among #{@fields.keys}")
    end

    def empty? = @fields.empty?
    def all(number) = @fields.fetch(number, [])
    def int(number) = only(number, Integer) || 0
    def bytes(number) = only(number, String) || ""
    def fixed64(number) = only(number, Array)&.first || 0
    def text(number) = utf8(bytes(number))
    def texts(number) = all(number).map { utf8(_1) }
    def one(number, numbers) = Message.new(bytes(number), numbers)
    def many(number, numbers) = all(number).map { Message.new(_1, numbers) }

    def ints(number)
      @bytes = bytes(number)
      @at = 0
      [].tap { _1 << varint while @at < @bytes.bytesize }
    end

    private

    def only(number, type)
      Push.insist(all(number).size < 2 && all(number).all?(type), "field #{number} is malformed")
      all(number).first
    end

    def utf8(bytes)
      bytes.dup.force_encoding("UTF-8").tap { Push.insist(_1.valid_encoding?, "not UTF-8") }
    end

    def varint
      value = shift = 0
      until (byte = @bytes.getbyte((@at += 1) - 1) || raise(Invalid, "cut short")) < 0x80
        value |= (byte & 0x7f) << shift
        shift += 7
      end
      (value | (byte << shift)).tap { Push.insist(_1.bit_length < 64, "a negative number") }
    end

    def take(size)
      Push.insist((@at += size) <= @bytes.bytesize, "cut short")
      @bytes.byteslice(@at - size, size)
    end

    def read_field
      number, type = varint.divmod(8)
      (@fields[number] ||= []) << case type
                                  when 0 then varint
                                  when 1 then take(8).unpack("Q<")
                                  when 2 then take(varint)
                                  else raise Invalid, "wire type #{type}"
                                  end
    end
  end

  # A stack has its root first, as in the `collapsed` format.
  Sample = Struct.new(:stack, :endpoint, :value)

  # `type` is as Pyroscope would name it, and its values are in that unit, whichever way it came.
  Profile = Struct.new(:id, :type, :labels, :unix_ns, :duration_ns, :period, :samples) do
    def cpu_samples = type.start_with?("process_cpu:") ? samples.sum(&:value) / period : 0
    def series = samples.map { [type, labels, _1.endpoint] }.uniq
  end

  def self.frame(name, file, line)
    insist(!name.empty?, "a function has no name")
    file.empty? ? name : "#{name} - #{file}#{":#{line}" if line.positive?}"
  end

  # Pyroscope's default limits, which hold for both protocols.
  def self.check_limits(profile)
    insist(profile.samples.size.between?(1, 16_000), "#{profile.samples.size} samples")
    check_labels(profile.labels, profile.samples.filter_map(&:endpoint))
    insist(profile.period.positive? && !profile.type.include?("-"), "a bad type or period")
    insist(profile.samples.map { _1.to_a.first(2) }.uniq!.nil?, "samples are not combined")
  end

  def self.check_labels(labels, endpoints)
    insist(labels.size <= 30 - 5, "too many labels")
    insist(labels.keys.none?(/\A__/), "a reserved label")
    insist((labels.values + endpoints).all? { _1.bytesize.between?(1, 2048) },
           "a label is empty or too long")
  end

  def self.unique_hash(pairs)
    pairs.to_h.tap { insist(_1.size == pairs.size, "a label is there twice") }
  end
end
