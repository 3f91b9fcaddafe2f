# frozen_string_literal: true

module Recompile
  # This Ruby's layout record, which include/layout.h describes. rbloupe writes LAYOUTS.
  LAYOUT = RUBY_VERSION.split(".").map(&:to_i).then do |*series, patch|
    release = LAYOUTS.keys.select { _1.first(2) == series && _1.last <= patch }.max
    LAYOUTS.fetch(release) { abort "This script cannot run on Ruby #{RUBY_VERSION}." }
  end

  # This Ruby's memory and C functions.
  module Vm
    WORD = 8
    MASK = (1 << 64) - 1
    QNIL = LAYOUT[:qnil]
    QUNDEF = LAYOUT[:qundef]
    CLASS = 8 # in RBasic
    DATA_POINTER = 32 # in RTypedData

    module_function

    def read(address, size) = Fiddle::Pointer.read(address, size)

    def write(address, bytes) = Fiddle::Pointer.write(address, bytes)

    def peek(address, format = "Q") = read(address, WORD).unpack1(format)

    def poke(address, value, format = "Q") = write(address, [value].pack(format))

    # New memory with these bytes, which is never freed.
    def keep(bytes) = Fiddle.malloc(bytes.bytesize + WORD).tap { write(_1, bytes) }

    def keep_words(words) = keep(words.pack("Q*"))

    def word_of(object) = Fiddle.dlwrap(object) & MASK

    def address_of(name) = Fiddle::Handle::DEFAULT[name]

    def function(address, arity)
      Fiddle::Function.new(address, [Fiddle::TYPE_UINTPTR_T] * arity, Fiddle::TYPE_UINTPTR_T,
                           need_gvl: true)
    end

    def call(name, *arguments)
      @functions ||= {}
      (@functions[name] ||= function(address_of(name), arguments.size)).call(*arguments)
    end

    def id_of(name) = call("rb_sym2id", word_of(name.to_sym))

    def ruby4? = RUBY_VERSION.start_with?("4.")

    # Calls a C function while `changes`, of addresses and bytes, are made to memory.
    def with(changes)
      earlier = changes.map { |address, bytes| [address, read(address, bytes.bytesize)] }.reverse
      changes.each { |address, bytes| write(address, bytes) }
      yield
    ensure
      earlier&.each { |address, bytes| write(address, bytes) }
    end
  end
end
