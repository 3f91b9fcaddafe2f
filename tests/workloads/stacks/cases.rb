# frozen_string_literal: true

# Reaches Probe.here in every way that a frame can be made or named, and saves what Ruby said about
# each stack in the file ARGV[0]. It runs on Ruby 2.5 and later.
require "fiber" if RUBY_VERSION < "3.1" # rubocop:disable Lint/RedundantRequireStatement
require "stringio"
require_relative "probe"

module Shop
  module Audited
    def total
      super + 1
    end
  end

  module Priced
    def price
      Probe.here
    end

    def self.rate
      Probe.here
    end
  end

  class Basket
    def total
      Probe.here
    end
  end

  class Cart < Basket
    include Priced
    prepend Audited

    def total
      [1].sum { super() }
    end
    alias cost price

    define_method(:defined) { Probe.here }
    define_method(:defined_with_block) { [1].each { Probe.here } }
    define_singleton_method(:defined_on_class) { Probe.here }

    class << self
      def build
        new(probe: true)
      end
    end

    def initialize(probe: false)
      super()
      Probe.here if probe
    end

    def method_missing(name)
      name == :absent ? Probe.here : super
    end

    def respond_to_missing?(name, _private)
      name == :absent
    end
  end

  module Shouting
    refine String do
      def shout
        Probe.here
      end
    end
  end
end

using Shop::Shouting

# Each public method is a case.
class Cases
  ANONYMOUS = [Class.new { def unnamed; Probe.here; end }].freeze
  ENCODED = {
    "UTF-8" => "gr\u00f6\u00dfe_\u5408\u8a08", "Shift_JIS" => "\x8d\x87\x8c\x76",
    "BINARY" => "raw_\xff\xfe", "US-ASCII" => "long_#{"n" * 1000}"
  }.map { |encoding, name| name.dup.force_encoding(encoding) }.freeze
  # Lines on both sides of every boundary in the first blocks of the table of lines.
  LONG_CALLS = [0, 3, 7, 8, 9, 17, 60, 78, 79, 80, 81, 150, 400, 1199].freeze

  def blocks
    [1].each do
      Probe.here
      1.times do
        Probe.here
        [1].map { -> { Probe.here }.call }
      end
    end
  end

  def ancestors
    cart = Shop::Cart.build
    cart.total
    cart.price
    cart.cost
    Shop::Priced.rate
  end

  def defined_methods
    Shop::Cart.new.defined
    Shop::Cart.new.defined_with_block
    Shop::Cart.defined_on_class
  end

  def unnamed_owners
    object = Object.new
    def object.alone
      Probe.here
    end
    object.alone
    ANONYMOUS.first.new.unnamed
    Module.new.module_eval("class self::Inner; def go; Probe.here; end; self; end", "in.rb").new.go
  end

  def refinement
    "word".shout
  end

  def handlers
    raise "first"
  rescue RuntimeError
    Probe.here
    [1].each { Probe.here }
    begin
      raise "second"
    rescue RuntimeError
      Probe.here
    end
  ensure
    Probe.here
  end

  def ensure_while_unwinding
    catch(:out) do
      [1].each do
        throw :out
      ensure
        Probe.here
      end
    end
  end

  def evaluated
    eval("\nProbe.here", binding, "template.erb", 40)
    eval("[1].each { Probe.here }", binding, "template.erb", 50)
    [1].each { eval("[1].each { Probe.here }", binding, "template.erb", 60) }
    instance_eval("Probe.here", "instance.rb", 7)
    eval("class Shop::Cart; Probe.here; class << self; Probe.here; end; end",
         TOPLEVEL_BINDING, "body.rb", 1)
    Object.new.instance_exec { Probe.here }
    Shop::Cart.class_eval { Probe.here }
  end

  def dispatch
    cart = Shop::Cart.new
    cart.absent
    cart.send(:price)
    cart.public_send(:price)
    cart.method(:price).call
    [cart].each(&:price)
  end

  # $~ takes the place of the method entry in the frame.
  def after_a_match
    "order 66" =~ /\d+/
    Probe.here
    "ab".gsub(/b/) { Probe.here.to_s }
  end

  # The environment moves to the heap.
  def after_a_capture
    kept = binding
    Probe.here
    kept
  end

  def c_methods
    [2, 1].sort_by { Probe.here }
    { key: 1 }.each_pair.with_index { Probe.here }
    Hash.new { Probe.here }[:key]
    Array.new(1) { Probe.here }
    1.tap { Probe.here }
    loop { break Probe.here }
  end

  def c_extension
    StringIO.open(+"line") { |io| io.each_line { Probe.here } }
  end

  def loaded_file
    load File.expand_path("loaded.rb", __dir__)
  end

  def other_stacks
    Thread.new { Probe.here }.join
    Fiber.new { Probe.here }.transfer
  end

  def resumed_fibers
    rows = Enumerator.new { |out| 2.times { out << Probe.here } }
    Probe.enter(rows, :next)
    Probe.enter(Fiber.new { Probe.enter(rows, :next) + Probe.here }, :resume)
  end

  ENCODED.each do |name|
    class_eval("def #{name}; Probe.here; end", "#{name[0, 9]}.rb", 1)
  end

  lines = Array.new(1200) { |line| LONG_CALLS.include?(line) ? "Probe.here" : "sum += #{line}" }
  class_eval("def long(sum = 0)\n#{lines.join("\n")}\nend", "long.rb", 1)
end

# The later rounds run what the JIT has compiled.
names = Cases.public_instance_methods(false)
3.times { names.each { |name| Cases.new.__send__(name) } }
Probe.save(ARGV.fetch(0))
