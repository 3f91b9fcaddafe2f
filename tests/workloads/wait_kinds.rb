# frozen_string_literal: true

# Each thread is named after the kind of wait that it has, and times that itself. It prints a line
# for each, with the seconds, or with the least and the most that they can be.
def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def queued = Integer(File.read("/proc/thread-self/schedstat").split[1]) / 1e9

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def timed
  start = now
  yield
  now - start
end

def named(name)
  Thread.new do
    Thread.current.name = name
    [name, yield]
  end
end

# Gives the time in which it made no progress.
def burn(seconds)
  stop = (last = now) + seconds
  stalled = 0
  while last < stop
    step = now - last
    stalled += step if step > 0.02
    last += step
  end
  stalled
end

# Only the second figure has the time that a hypervisor took.
def without_a_cpu(&block)
  queued_before = queued
  ran_before = cpu_time
  elapsed = timed(&block)
  [queued - queued_before, elapsed - (cpu_time - ran_before)].minmax
end

reader, writer = IO.pipe
mutex = Mutex.new.tap(&:lock)
signal = ConditionVariable.new
jobs = Queue.new
threads = [
  named("io") { timed { reader.read(1) } },
  named("sleep") { timed { sleep 1 } },
  named("lock") { timed { mutex.synchronize { nil } } },
  named("lock") { Mutex.new.then { |own| timed { own.synchronize { signal.wait(own) } } } },
  named("idle") { timed { jobs.pop } }
]
sleep 1
writer << "x"
mutex.unlock
signal.signal
jobs << 1
threads.each(&:join)

threads += Array.new(2) { named("gvl") { burn(1.2) } }.each(&:join)

system("taskset", "-apc", "0", Process.pid.to_s, out: File::NULL)
rival = spawn("sh", "-c", "while :; do :; done")
threads << named("cpu_queue") { without_a_cpu { burn(2) } }.join
Process.kill("KILL", rival)
threads.each { puts _1.value.join(" ") }
