# frozen_string_literal: true

# Methods that can be told apart by their instructions: Many#m7 reads @v7.
class Many
  def self.define(number, body)
    source = "def m#{number}(a) = #{body}"
    class_eval(source)
  end

  def callee = 1
end
many = Many.new

case ARGV.first
when "compact"
  400.times { Many.define(_1, "a == 0 ? 1 : a == 1 ? @v#{_1}.to_i : a == 2 ? a.to_s : a.to_f") }
  4.times do |branch|
    400.times { |number| 3.times { many.send(:"m#{number}", branch) } }
    GC.verify_compaction_references(toward: :empty)
  end
when "code_gc", "manual_code_gc"
  (0..).each do |number|
    Many.define(number, "[@v#{number}, #{"a + 1, " * 30}]")
    3.times { many.send(:"m#{number}", 1) }
    break if RubyVM::YJIT.runtime_stats[:code_gc_count].positive?

    RubyVM::YJIT.code_gc if ARGV.first == "manual_code_gc" && number == 2
  end
  Many.define(9999, "callee + a")
  3.times { many.m9999(1) }
  Many.remove_method(:callee)
when "ractors"
  Warning[:experimental] = false
  200.times { Many.define(_1, "[@v#{_1}, a.to_s, a.inspect]") }
  ractors = Array.new(4) do |first|
    Ractor.new(first) do |start|
      start.step(199, 4) { |number| 3.times { Many.new.send(:"m#{number}", 1) } }
    end
  end
  ractors.each(&:take)
end
