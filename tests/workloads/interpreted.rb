# frozen_string_literal: true

# Stays in the interpreter for one reason, for some seconds of CPU time.
#
#   interpreted.rb REASON SECONDS
#
# The methods that show the reason have names that begin with `work`.

def cpu_time = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def busy? = cpu_time < (@until ||= cpu_time + Float(ARGV.fetch(1)))

def define(name, first, lines = 0, last = "")
  body = "sum = number\n#{first}\n#{"sum = (sum + 3) & 1023\n" * lines}#{last}"
  source = "def #{name}(number)\n#{body}\nend"
  Object.class_eval(source, __FILE__, __LINE__)
end

LOOP = "turn = 0\nturn += 1 while turn < 20_000"
LARGEST = (2**62) - 1

def repeat = (100.times { work(LARGEST) } while busy?)

case ARGV.fetch(0)
when "side_exit"
  define(:work, "sum = (number + 1) & 1", 0, LOOP)
  100.times { work(1) }
  repeat
when "not_hot_yet"
  define(:work, "sum = 1", 2000)
  repeat
when "recursion"
  define(:work, "work(number - 1) if number.positive?", 2000)
  work(1000) while busy?
when "entered_once"
  define(:work, "while busy?\n#{LOOP}\nend")
  work(1)
when "not_compilable"
  define(:work, "sum = 1", 8000)
  repeat
when "invalidated"
  define(:work, LOOP)
  100.times { work(1) }
  TracePoint.new(:line) { nil }.enable { nil }
  repeat
when "no_code_memory"
  100.times do |number|
    define(:"filler#{number}", "sum = 1", 200)
    40.times { send(:"filler#{number}", 1) }
  end
  define(:work, LOOP)
  repeat
when "jit_off"
  define(:work, LOOP)
  repeat
end
