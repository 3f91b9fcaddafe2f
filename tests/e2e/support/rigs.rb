# frozen_string_literal: true

# What tools/rigs.sh has set up, and what the other support files share.
module Rigs
  CHECKOUT = File.expand_path("../../..", __dir__)
  CACHE = ENV.fetch("RBLOUPE_CACHE", "/var/cache/rbloupe")

  module_function

  def made?(folder)
    File.exist?(File.join(CACHE, "stamps", File.basename(folder)))
  end

  # The whole path of a folder in the cache, which must be set up.
  def folder(folder)
    name = File.basename(folder)
    raise "#{name} is not set up: run `sudo tools/rigs.sh #{name}`" unless made?(folder)

    File.join(CACHE, folder)
  end

  def tool(name) = File.join(CHECKOUT, "tools", name)

  def workload(name) = File.join(CHECKOUT, "tests/workloads", name)

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  # Returns the block's first true value.
  def read_until_live(stderr)
    said = +""
    said << (stderr.gets or raise "rbloupe ended: #{said}") until said.match?(/^Recording/)
    said
  end

  def wait_for(what, seconds: Float(ENV.fetch("WAIT_SECONDS", 60)))
    deadline = now + seconds
    until (value = yield)
      raise "gave up waiting for #{what}" if now > deadline

      sleep 0.02
    end
    value
  end
end
