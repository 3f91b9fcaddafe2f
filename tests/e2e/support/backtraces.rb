# frozen_string_literal: true

# Compares sampled stacks with Ruby's own. A stack is an array of frames with the root first.
module Backtraces
  # Texts are bytes. A sampled C method has no path, and a line that is not known is nil.
  Frame = Struct.new(:label, :path, :line) do
    def to_s = "#{label.inspect} #{path.inspect}:#{line}"
    def internal? = path&.start_with?("<internal:")
    def at(place) = Frame.new(label, place&.path, place&.line)
  end

  HANDLER = /\A(?:(?:rescue|ensure) in )+/
  OWNER = /\A(block (?:\(\d+ levels\) )?in )?[A-Z][\w:]*[#.]/

  module_function

  # One frame of the collapsed format.
  def parse(text)
    bytes = text.b.gsub(/\\x(\h\h)/) { Regexp.last_match(1).hex.chr }
    return Frame.new(bytes.delete_suffix(" [c function] - (unknown)")) if bytes.end_with?("n)")

    label, path, line = bytes.match(/\A(.*) - (.*?)(?::(-?\d+))?\z/m)&.captures
    Frame.new(label || bytes, path, line&.to_i)
  end

  # Removes the ways in which rbloupe, which shows every version as 3.4 would, is meant to differ
  # from `caller_locations` on Ruby `version`. Both sides go through it, and nothing else is
  # forgiven:
  #
  # 1. A C method takes its caller's path and line, as it does in every backtrace. With no Ruby
  #    caller it has none, though some versions make up line 0 or 1 of the script.
  # 2. Before 3.4, labels lose their class, and a "rescue in" or "ensure in" frame takes the place
  #    of the frame that it belongs to.
  # 3. From 4.0, a frame in <internal:...> takes its caller's path and line, and hides the C methods
  #    and internal frames that it calls.
  def normalise(stack, version) # rubocop:disable Metrics
    hiding = false
    stack.each_with_object([]) do |frame, result|
      borrows = frame.path.nil? || (version >= "4.0" && frame.internal?)
      next if hiding && borrows

      hiding = borrows && frame.internal?
      frame = frame.at(result.last) if borrows || (result.none?(&:path) && frame.line <= 1)
      result.pop if version < "3.4" && frame.label.match?(HANDLER)
      label = version < "3.4" ? frame.label.sub(HANDLER, "").sub(OWNER, '\1') : frame.label
      result << Frame.new(label, frame.path, frame.line)
    end
  end

  # The version and the stacks that Probe.save wrote.
  def saved(path)
    version, stacks = Marshal.load(File.binread(path)) # rubocop:disable Security/MarshalLoad
    [version, stacks.map { |stack| stack.map { |frame| Frame.new(*frame) } }]
  end

  # The distinct stacks from which a recording saw Probe.here called.
  def probed(recording)
    recording.stacks.keys.filter_map do |texts|
      depth = texts.index { |text| text.match?(%r{\A(Probe\.)?here - .*/probe\.rb}) }
      texts.first(depth).map { |text| parse(text) } if depth
    end.uniq
  end
end
