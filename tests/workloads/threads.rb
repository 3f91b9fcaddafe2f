# frozen_string_literal: true

# Blocks threads in different ways, saves what Ruby says of each, and waits for its input to end.
require_relative "stacks/probe"

class Shop
  def take(queue)
    [queue].each(&:pop)
  end

  def descend(depth)
    depth.zero? ? sleep : descend(depth - 1)
  end
end

def named(name, &block)
  Thread.new(&block).tap { |thread| thread.name = name }
end

reader, writer = IO.pipe
lock = Mutex.new.tap(&:lock)
threads = [named("taker") { Shop.new.take(Queue.new) },
           named("deep") { Shop.new.descend(300) },
           named("reader") { reader.read },
           named("locker") { lock.synchronize { writer.close } },
           named("napper") { Probe.enter(Fiber.new { sleep 1000 }, :resume) }]
Thread.new { 0 }.join
Thread.pass until threads.all? { |thread| thread.status == "sleep" }

saved = threads.map do |thread|
  frames = Probe.resumers(thread) + Probe.frames(thread.backtrace_locations)
  tid = thread.native_thread_id if thread.respond_to?(:native_thread_id)
  [thread.name, [tid, frames]]
end
File.binwrite(ARGV.fetch(0), Marshal.dump([RUBY_VERSION, saved.to_h]))
puts "ready"
$stdout.flush
$stdin.read
