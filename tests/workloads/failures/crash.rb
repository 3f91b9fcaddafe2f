# frozen_string_literal: true

# Ends in the way that ARGV[0] names. Before a crash it prints the stack that it will have then.
require "fiddle"
require "json"

def say(facts)
  puts JSON.generate(facts.merge(way: ARGV[0], pid: Process.pid))
  $stdout.flush
end

def here
  say(stack: caller_locations.map { |frame| [frame.label, frame.path, frame.lineno] })
end

def function(name, count)
  Fiddle::Function.new(Fiddle::Handle::DEFAULT[name], [Fiddle::TYPE_VOIDP] * count,
                       Fiddle::TYPE_INT)
end

# Its recursion is in C alone, so the machine's stack runs out, and Ruby survives the SIGSEGV.
def overflow
  Marshal.dump(200_000.times.inject([]) { |inner, _| [inner] })
rescue SystemStackError
  warn "survived"
end

# The ways to go. Nothing is mapped at address 8.
module Crash
  module_function

  def fault
    here && function("strlen", 1).call(8)
  end

  def c_abort
    here && function("abort", 0).call
  end

  def bus
    here && Process.kill("BUS", Process.pid)
  end

  def killed
    here && Process.kill("KILL", Process.pid)
  end

  def in_thread
    Thread.new { (Thread.current.name = "doomed") && fault }.join
  end

  def after_overflow
    overflow || c_abort
  end

  def only_overflow
    overflow
  end

  def terminated
    Process.kill("TERM", Process.pid) && sleep
  end

  def in_compiler
    here && function("rb_yjit_iseq_mark", 1).call(8)
  end

  # The compiler hands this address to a function of the VM.
  def below_compiler
    here && function("rb_yjit_iseq_gen_entry_point", 3).call(8, 8, 0)
  end
end

Process.setrlimit(:CORE, 0)
say({})
[1].each { Crash.public_send(ARGV[0]) }
