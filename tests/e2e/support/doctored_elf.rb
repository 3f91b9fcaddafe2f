# frozen_string_literal: true

require "fileutils"

# A copy of an ELF file, to be damaged.
class DoctoredElf
  SECTION_BYTES = 64
  SEGMENT_BYTES = 56
  Section = Struct.new(:header, :offset, :bytes)

  attr_reader :path

  def initialize(original, path)
    FileUtils.cp(original, @path = path)
  end

  def get(offset, form) = File.binread(path, 8, offset).unpack1(form)

  def put(offset, form, *values) = File.binwrite(path, values.pack(form), offset)

  def resize(size) = File.truncate(path, size)

  def section(name)
    names = section_at(get(62, "S")).offset
    (1...get(60, "S")).map { |index| section_at(index) }.find do |section|
      File.binread(path, name.size + 1, names + get(section.header, "L")) == "#{name}\0"
    end
  end

  # Moves a section to a hole at the end of the file.
  def inflate(name, size)
    offset = File.size(path).ceil(-4)
    put(section(name).header + 24, "QQ", offset, size)
    resize(offset + size)
  end

  def rename(name, longer)
    found = section(name)
    File.binwrite(path, "#{longer}\0", section(".shstrtab").offset + get(found.header, "L"))
  end

  def claim_sections(count)
    put(get(40, "Q") + 32, "Q", count)
    put(60, "S", 0)
    resize(get(40, "Q") + (count * SECTION_BYTES))
  end

  def overlap_segments(size)
    get(56, "S").times do |index|
      put(get(32, "Q") + (index * SEGMENT_BYTES), "LLQQQQQ", 1, 5, 0, 0, 0, size, size)
    end
    resize(size)
  end

  def scramble(name, seed, count)
    random = Random.new(seed)
    found = section(name)
    bytes = File.binread(path, found.bytes, found.offset)
    count.times { bytes.setbyte(random.rand(found.bytes), random.rand(256)) }
    File.binwrite(path, bytes, found.offset)
  end

  private

  def section_at(index)
    header = get(40, "Q") + (index * SECTION_BYTES)
    Section.new(header, get(header + 24, "Q"), get(header + 32, "Q"))
  end
end
