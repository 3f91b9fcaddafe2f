# frozen_string_literal: true

# The CPU time and memory that each stack format takes on made-up recordings, one ten times the
# other. It fails if the smaller misses its targets, or the cost grows twice as fast as the size.
#
#   exports.rb [STACKS]       the distinct stacks of the smaller
require "json"
require "open3"
require "tmpdir"

RBLOUPE = ENV.fetch("RBLOUPE", File.expand_path("../../build/rbloupe", __dir__))
STACKS = Integer(ARGV.fetch(0, 200_000))
FORMATS = %w[collapsed speedscope pprof callgrind summary-by-line].freeze
METHODS = 4000
FRAMES = 5 * METHODS
TRUNK = 30
MAX_SECONDS = 3
MAX_MEGABYTES = 300
MAX_GROWTH = 20

def define_frames(out)
  (1..METHODS).each do |id|
    out.puts JSON.generate(event: "string", id: id, bytes: "Shop::Model#{id % 300}#method_#{id}"),
             JSON.generate(event: "string", id: METHODS + id, bytes: "/app/model#{id % 300}.rb")
  end
  (1..FRAMES).each do |id|
    label = (id % METHODS) + 1
    out.puts JSON.generate(event: "frame", id: id, label: label, path: METHODS + label, line: id)
  end
end

# Each stack but those of the trunk is sampled, and has four callees with different frames.
def define_stacks(out, count)
  random = Random.new(1)
  (1..TRUNK).each { out.puts %({"event":"stack","id":#{_1},"caller":#{_1 - 1},"frame":#{_1}}) }
  count.times do |i|
    id = TRUNK + 1 + i
    frame = (4 * random.rand(FRAMES / 4)) + (i % 4) + 1
    out.puts %({"event":"stack","id":#{id},"caller":#{TRUNK + (i / 4)},"frame":#{frame}}),
             %({"event":"samples","thread":1,"stack":#{id},"count":#{1 + random.rand(9)}})
  end
end

def make_recording(path, stacks)
  IO.popen([RBLOUPE, "convert", "-", path], "w") do |out|
    out.puts '{"event":"start","rate_hz":99}', '{"event":"process","id":1,"pid":1}',
             '{"event":"thread","id":1,"process":1}'
    define_frames(out)
    define_stacks(out, stacks)
    out.puts '{"event":"end"}'
  end
  Process.last_status.success? or abort "could not make #{path}"
end

# CPU seconds and peak megabytes.
def measure(path, format)
  text, status = Open3.capture2e("time", "--format", "%U %S %M",
                                 RBLOUPE, "report", path, "--format", format, "-o", File::NULL)
  abort text unless status.success?
  user, system, kilobytes = text.split.map { Float(_1) }
  [user + system, kilobytes * 1024 / 1e6]
end

def cell(seconds, megabytes) = format("%<s>10.2f s %<mb>4.0f MB", s: seconds, mb: megabytes)

misses = Dir.mktmpdir("rbloupe-bench") do |folder|
  paths = [STACKS, 10 * STACKS].map do |stacks|
    File.join(folder, "#{stacks}.rbl").tap { make_recording(_1, stacks) }
  end
  puts "#{"".ljust(16)}#{[STACKS, 10 * STACKS].map { "#{_1} stacks".rjust(20) }.join}"
  FORMATS.reject do |name|
    small, large = paths.map { measure(_1, name) }
    puts name.ljust(16) + [small, large].map { cell(*_1) }.join
    small[0] < MAX_SECONDS && small[1] < MAX_MEGABYTES &&
      small.zip(large).all? { |one, ten| ten < MAX_GROWTH * one }
  end
end
abort "Missed a target: #{misses.join(", ")}" if misses.any?
