# frozen_string_literal: true

require "fileutils"
require_relative "rubies"

# Finds uprobes in a process by what they do: they change its code.
module ProbedCode
  PAGE = 4096
  INT3 = 0xcc
  CODE = %r{^(\h+)-(\h+) r-xp (\h+) \S+ \d+ +/}

  module_function

  # The addresses of the pages of code that differ from the file that they were mapped from.
  def changed_pages(pid) = changes(pid) { |address| [address] }

  def breakpoints(pid)
    changes(pid) do |address, stored, mapped|
      (0...stored.bytesize).select { mapped.getbyte(_1) == INT3 && stored.getbyte(_1) != INT3 }
                           .map { address + _1 }
    end
  end

  # Joins what the block makes of each such page.
  def changes(pid)
    File.open("/proc/#{pid}/mem", "rb") do |memory|
      File.read("/proc/#{pid}/maps").scan(CODE).flat_map do |fields|
        start, stop, offset = fields.map(&:hex)
        file = "/proc/#{pid}/map_files/#{start.to_s(16)}-#{stop.to_s(16)}"
        stored = File.binread(file, stop - start, offset)
        mapped = memory.pread(stored.bytesize, start)
        differing(stored, mapped).flat_map do |at|
          yield start + at, stored.byteslice(at, PAGE), mapped.byteslice(at, PAGE)
        end
      end
    end
  end

  def differing(stored, mapped)
    return [] if stored == mapped

    0.step(stored.bytesize - 1, PAGE).reject do |at|
      stored.byteslice(at, PAGE) == mapped.byteslice(at, PAGE)
    end
  end

  # The command of a Ruby with YJIT whose code is in a file of its own, where no other tracer's
  # probes are. All but that file and the program are links.
  def private_ruby(folder)
    original = Rubies.prefix(Rubies.usual)
    prefix = File.join(folder, "ruby")
    unless File.exist?(prefix)
      FileUtils.mkdir_p(["#{prefix}/bin", "#{prefix}/lib"])
      FileUtils.cp("#{original}/bin/ruby", "#{prefix}/bin")
      Dir["#{original}/lib/*"].each { |path| copy_or_link(path, "#{prefix}/lib") }
    end
    ["#{prefix}/bin/ruby", "--yjit", "--disable-gems"]
  end

  def copy_or_link(path, folder)
    to = File.join(folder, File.basename(path))
    return File.symlink(path, to) unless File.basename(path).start_with?("libruby.so")

    FileUtils.copy_entry(path, to)
  end
end
