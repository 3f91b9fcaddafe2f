# frozen_string_literal: true

# A method for each kind of thing that steers a JIT, called until each has been compiled. No string
# or number that starts with SECRET or 987 may reach a recording.
module Ledger
  RATE = 3
  PIN = 987_654_321
  NAMES = %w[SECRET-one SECRET-two].freeze
  Point = Struct.new(:x, :y)

  class Entry
    attr_reader :amount
    attr_accessor :note

    def initialize(amount)
      @amount = amount
      @note = "SECRET-note"
    end

    def fee = @amount / 10
  end

  class Refund < Entry
    def fee = -super
  end

  class Gift
    def amount = 0

    define_method(:fee) { 1 }
  end

  class Book
    def initialize
      @owner = "SECRET-owner"
      @entries = [Entry.new(987_120), Refund.new(987_030), Gift.new]
      @balance = 0
    end

    def instance_variables_used(amount)
      @balance += amount
      @last = @owner
    end

    def polymorphic(entry) = entry.amount + entry.fee

    def blocks
      total = 0
      each_entry { |entry| total += entry.amount }
      @entries.map { |entry| entry.fee + total }
    end

    def each_entry(&block)
      yield @entries.first
      @entries.each(&block)
    end

    def keywords(amount) = price(amount, tax: 2) + price(amount, discount: 1, tax: 3)

    def price(amount, tax:, discount: 0) = (amount * tax) - discount

    def constants(index) = NAMES[index % 2].size + RATE + PIN + Point.new(1, 2).x

    def failing_guard(value) = value + 1

    def optional(first, second = 2, *rest) = first + second + rest.size

    def steered(kind, bits, pair)
      left, right = pair
      case kind
      when 1 then left << bits
      when 2 then send(:optional, *pair)
      else respond_to?(:price) && right.is_a?(Integer)
      end
    end

    def rescues(text)
      Integer(text)
    rescue ArgumentError
      "#{text}: #{@balance}"
    end

    def turn(number)
      instance_variables_used(987_001)
      @entries.each { |entry| polymorphic(entry) }
      [blocks, keywords(number), constants(number), failing_guard(number < 150 ? number : 0.5),
       optional(1), optional(1, 2), steered(number % 3, 4, [1, 2]), rescues("SECRET-text")]
    end
  end
end

book = Ledger::Book.new
200.times { |number| book.turn(number) }
