# frozen_string_literal: true

# For each number that it reads, it makes exactly that many side exits, spread evenly over 500
# methods, whose long names end in their line in "sites.rb". No other code is compiled.
SITES = 500
LARGE = (2**62) - 1
names = (1..SITES).map { |line| "#{"long_" * 40}#{line}" }
definitions = names.map { |name| "def #{name}(n) = n + n\n" }.join
calls = names.map { |name| "#{name}(n)\n" }.join
RubyVM::InstructionSequence.compile(definitions, "sites.rb").eval
RubyVM::InstructionSequence.compile(<<~RUBY, "driver.rb").eval
  $stdout.sync = true
  n = 1
  line = 50 * SITES
  while line
    turns = Integer(line) / SITES
    while (turns -= 1) >= 0
      #{calls}
    end
    n = LARGE
    puts "done"
    line = $stdin.gets
  end
RUBY
