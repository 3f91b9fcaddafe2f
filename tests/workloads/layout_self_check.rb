# frozen_string_literal: true

# Reads its own VM through the layout given as FIELD=VALUE arguments, compares that with what Ruby
# says, and prints "ok FIELDS" or "wrong FIELDS" for each comparison. Runs on Ruby 2.5 and later.
require "objspace"

LAYOUT = ARGV.each_with_object({}) do |pair, layout|
  name, value = pair.split("=")
  layout[name.to_sym] = Integer(value)
end
MEMORY = File.open("/proc/self/mem", "rb")
TYPED_DATA_POINTER = 32
THREAD_STOPPED = 1
THREAD_STOPPED_FOREVER = 2
THREAD_KILLED = 3
TYPE_AND_KIND = 0xf01f
METHOD_ENTRY = 0x601a
MAX_LIST = 16
SEARCHED_BYTES = 4096

def address(object)
  Integer(ObjectSpace.dump(object)[/0x\h+/])
end

def word(at, field = nil)
  MEMORY.pread(8, at + (field ? LAYOUT.fetch(field) : 0)).unpack1("Q")
end

def int(at, field)
  word(at, field) & 0xffff_ffff
end

def bits(at, field)
  bytes, shift = LAYOUT.fetch(field).divmod(8)
  word(at + bytes) >> shift
end

def data(object)
  word(address(object) + TYPED_DATA_POINTER)
end

def method_entry(method)
  ObjectSpace.dump(method)[/"references":.*?\]/].scan(/0x\h+/).map { |at| Integer(at) }
             .find { |at| word(at) & TYPE_AND_KIND == METHOD_ENTRY }
end

def list(owner, head_field, link_field)
  head = owner + LAYOUT.fetch(head_field)
  nodes = [word(head)]
  nodes << word(nodes.last) until nodes.last == head || nodes.size > MAX_LIST
  nodes[0...-1].map { |node| node - LAYOUT.fetch(link_field) }.sort
end

def words(at)
  MEMORY.pread(SEARCHED_BYTES, at).unpack("Q*")
rescue SystemCallError, RangeError, EOFError
  []
end

def check(*fields)
  return if fields.any? { |field| LAYOUT.fetch(field) == -1 }

  verdict = yield ? "ok" : "wrong"
  puts [verdict, *fields].join(" ")
rescue SystemCallError, RangeError, EOFError
  puts ["wrong", *fields].join(" ")
end

def parked(&block)
  Thread.new(&block).tap { |thread| Thread.pass until thread.status == "sleep" }
end

# Addresses must stay valid, and the three counts must differ.
3.times { GC.start(full_mark: false) }
GC.compact if LAYOUT[:gc_compact_count] != -1
GC.start
GC.disable

Thread.current.name = "checker"
Fiber.new { nil }.resume
reader, _writer = IO.pipe
sleeper = parked { Thread.stop }
blocked = parked { reader.read(1) }
finished = Thread.new { nil }.join
main = data(Thread.current)
ec = word(main, :thread_ec)
vm = word(main, :thread_vm)
threads = Thread.list.map { |thread| data(thread) }.sort

check(:thread_ec, :ec_thread) { word(ec, :ec_thread) == main }
check(:thread_vm, :vm_main_thread) { word(vm, :vm_main_thread) == main }
check(:thread_name, :qnil) do
  word(main, :thread_name) == address(Thread.current.name) &&
    word(data(sleeper), :thread_name) == LAYOUT[:qnil]
end
check(:thread_root_fiber, :ec_fiber) do
  word(main, :thread_root_fiber).positive? && word(main, :thread_root_fiber) == word(ec, :ec_fiber)
end
check(:thread_status_bit) do
  [blocked, sleeper, finished].map { |thread| bits(data(thread), :thread_status_bit) & 3 } ==
    [THREAD_STOPPED, THREAD_STOPPED_FOREVER, THREAD_KILLED]
end
%i[thread_blocking_region thread_unblock].each do |field|
  check(field) { word(data(finished), field).zero? && word(data(blocked), field).positive? }
end
# On x86-64 a pthread_t points at a word that holds its own address.
check(:thread_pthread) { word(main, :thread_pthread) == word(word(main, :thread_pthread)) }
check(:thread_native, :native_pthread, :native_tid) do
  native = word(data(sleeper), :thread_native)
  int(native, :native_tid) == sleeper.native_thread_id &&
    word(native, :native_pthread) == word(word(native, :native_pthread))
end
check(:native_dedicated) do
  int(word(data(sleeper), :thread_native), :native_dedicated).between?(1, 2)
end
check(:vm_threads, :thread_link) { list(vm, :vm_threads, :thread_link) == threads }
check(:thread_ractor, :ractor_threads, :thread_link) do
  list(word(main, :thread_ractor), :ractor_threads, :thread_link) == threads
end

Named = Class.new(Exception) # rubocop:disable Lint/InheritException
check(:class_super) { word(address(Named), :class_super) == address(Exception) }
check(:class_path) { word(address(Named), :class_path) == address(Named.name) }
check(:class_attached) { word(address(Named.singleton_class), :class_attached) == address(Named) }
check(:class_permanent_bit) do
  [Named, Class.new].map { |type| bits(address(type), :class_permanent_bit) & 1 } == [1, 0]
end
check(:singleton_flag) do
  [Named, Named.singleton_class].map { |type| word(address(type)) & LAYOUT[:singleton_flag] } ==
    [0, LAYOUT[:singleton_flag]]
end

# A definition has its code after its type, and its serial number after its name.
check(:method_def, :def_original_id, :class_path) do
  Named.class_eval("def first; end; def second; end", __FILE__, __LINE__)
  methods = %i[first second].map { |name| Named.instance_method(name) }
  first, second = methods.map { |method| word(method_entry(method), :method_def) }
  word(word(word(first + 8), :iseq_body), :body_local) == word(first + 8) &&
    word(second + 8, :def_original_id) == word(first + 8, :def_original_id) + 1
end

# The outermost frame is a dummy, and the next one runs this file.
check(:ec_vm_stack, :ec_vm_stack_size, :frame_size, :frame_iseq, :iseq_body, :body_local) do
  top = word(ec, :ec_vm_stack) + (8 * word(ec, :ec_vm_stack_size))
  iseq = word(top - (2 * LAYOUT[:frame_size]), :frame_iseq)
  word(word(iseq, :iseq_body), :body_local) == iseq
end

counts = { gc_minor_count: :minor_gc_count, gc_major_count: :major_gc_count,
           gc_compact_count: :compact_count }.reject { |field, _| LAYOUT[field] == -1 }
check(*counts.keys) do
  words(vm).any? do |pointer|
    found = words(pointer)
    found.each_index.any? do |at|
      found[at] == GC.count &&
        counts.all? { |field, key| found[at + (LAYOUT[field] / 8)] == GC.stat(key) }
    end
  end
end

if defined?(Ractor)
  Warning[:experimental] = false
  ractor = Ractor.new(name: "second") { Ractor.receive }
  check(:ractor_name) { word(data(ractor), :ractor_name) == address(ractor.name) }
  check(:ractor_id) { int(data(ractor), :ractor_id) == ractor.inspect[/\d+/].to_i }
  check(:vm_ractors, :ractor_link) do
    list(vm, :vm_ractors, :ractor_link) == [data(Ractor.current), data(ractor)].sort
  end
end
