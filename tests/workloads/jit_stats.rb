# frozen_string_literal: true

# Gives a JIT some work, writes its own stats to the file ARGV[0], and ends as ARGV[1] says.
#
#   exit, exit!, kill   at once
#   exec                by executing `true`
#   wait                when stdin ends
#   fork                in a child, by exit!
#   enable              as exit!, but it turns YJIT on itself, after a line on stdin
#   fill                as exit!, but after compiling until there is no more room
PATH, ENDING = ARGV
JIT = defined?(RubyVM::ZJIT) && RubyVM::ZJIT.enabled? ? RubyVM::ZJIT : RubyVM::YJIT
$stdout.sync = true

def add(left, right) = left + right

def define_and_call(name, terms)
  source = "def #{name}(a) = #{(["a.itself"] * terms).join(" + ")}"
  Object.class_eval(source, __FILE__, __LINE__)
  40.times { |number| send(name, number) }
end

def work(methods)
  methods.times { |number| define_and_call("sum_#{Process.pid}_#{number}", 30) }
  1000.times { |number| add(number < 500 ? 1 : (2**62) - 1, 1) }
  Object.send(:remove_method, "sum_#{Process.pid}_0")
end

if ENDING == "enable"
  puts
  $stdin.gets
  JIT.enable
end
work(ENDING == "fill" ? 400 : 20)
if ENDING == "fork" && (child = fork)
  Process.wait(child)
  exit
end
work(3) if ENDING == "fork"

# Asking would move the counters, so a copy of the process asks. From here on the process itself
# calls only C methods, from a frame that is never compiled.
GC.disable
pid = Process.pid
if (copy = fork)
  Process.wait(copy)
else
  stats = JIT.name.end_with?("ZJIT") ? JIT.stats : JIT.runtime_stats
  File.binwrite(PATH, Marshal.dump([pid, stats]))
  exit!(0)
end
case ENDING
when "wait"
  puts
  $stdin.gets
when "kill" then Process.kill("KILL", Process.pid)
when "exit" then exit
when "exec" then exec("true")
else exit!(0)
end
