# frozen_string_literal: true

module Recompile
  # Makes the JIT's method lookups find what they found. Each class has an entry of its own for each
  # name that is looked up in it, and for one step that entry gets the recorded definition.
  class Methods
    # In rb_method_entry_t, and where an UnboundMethod has one.
    FLAGS = 2
    DEFINED_CLASS = 8
    DEFINITION = LAYOUT[:method_def]
    ENTRY_SIZE = 40
    ENTRY_OF_METHOD = 64
    KINDS = %w[ruby c writer reader block zsuper alias undefined unimplemented optimized missing
               refined].freeze
    VISIBILITIES = %w[none public private protected].freeze
    BASIC = 4
    OVERLOADED = 0x10
    BLOCK_CODE = 16
    MAIN_RACTOR = 1
    CALLER = "caller of super"

    def initialize(ingredients, classes, codes)
      @ingredients = ingredients
      @classes = classes
      @codes = codes
      @entries = {}
      @served = Hash.new { |all, entry| all[entry] = {} }
      @undefined = definition("undefined", [])
    end

    # Defining a method discards code that depends on its name, so all are defined at the start.
    def prepare
      wanted = {}
      @ingredients.each_reference("sight") do |_, seen|
        lookups(seen).each { wanted[key(*_1)] = _1 }
      end
      known = wanted.transform_values { |klass, name| find(klass, name) }
      wanted.each { |key, (klass, name)| define(klass, name, known[key]) }
      @entries = wanted.transform_values { |klass, name| entry_of(find(klass, name)) }
      known.each { |key, method| Vm.poke(@entries[key] + DEFINITION, @undefined) unless method }
    end

    def changes(seen)
      found = seen["calls"].flat_map do |call|
        install(@entries.fetch(key(@classes[call["class"]], call["name"].to_s)), call["method"])
      end
      seen["caller"] ? found + super_changes(seen) : found
    end

    # The entry that a frame has whose method calls super, or 0.
    def caller_of(seen) = seen["caller"] ? @entries[key(BasicObject, caller_name(seen))] : 0

    # The stand-ins that the JIT has been given for a recorded entry.
    def take_served(entry) = @served.delete(entry)&.keys || []

    private

    def key(klass, name) = [Vm.word_of(klass), name]

    def caller_name(seen) = "#{CALLER} #{seen["caller"]["id"]}"

    def super_name(seen) = "super #{seen["super"]&.fetch("id")}"

    def lookups(seen)
      pairs = seen["calls"].map { [@classes[_1["class"]], _1["name"].to_s] }
      return pairs unless seen["caller"]

      pairs.push([BasicObject, caller_name(seen)], [BasicObject, super_name(seen)])
    end

    def find(klass, name)
      return unless klass.method_defined?(name) || klass.private_method_defined?(name)

      klass.instance_method(name)
    end

    def define(klass, name, known)
      return if known&.owner.equal?(klass)

      known ? klass.define_method(name, known) : klass.define_method(name) { nil }
    end

    def entry_of(method) = Vm.peek(Vm.word_of(method) + ENTRY_OF_METHOD)

    # Super is looked up from the caller's class, here the receiver's, by the caller's first name.
    def super_changes(seen)
      caller = caller_of(seen)
      @ingredients.fetch(seen["caller"], "a method")&.then { @served[_1["entry"]][caller] = true }
      [[caller + DEFINITION, [definition("c", [0, 0, 0, Vm.id_of(super_name(seen))])].pack("Q")],
       *install(@entries[key(BasicObject, super_name(seen))], seen["super"])]
    end

    def install(entry, reference)
      recorded = reference && @ingredients.fetch(reference, "a method")
      return [[entry + DEFINITION, [@undefined].pack("Q")]] unless recorded

      @served[recorded["entry"]][entry] = true
      flags = (Vm.peek(entry + FLAGS, "C") & ~7) | VISIBILITIES.index(recorded["visibility"])
      found = @ingredients.make(reference, "a method") { build(recorded) }
      [[entry + FLAGS, [recorded["basic"] ? flags | BASIC : flags].pack("C")],
       [entry + DEFINITION, [recorded["alias"] ? aliased(entry, found) : found].pack("Q")]]
    end

    def aliased(entry, found)
      original = Vm.keep(Vm.read(entry, ENTRY_SIZE))
      Vm.poke(original + DEFINITION, found)
      definition("alias", [original])
    end

    # The body is followed by an original_id that has a name, and a serial that no method has.
    def definition(kind, body, flags = 0)
      words = [0, 0, 0, Vm.id_of("stand-in"), Vm::MASK, 0]
      Vm.keep_words([KINDS.index(kind) | flags, *body, *words.drop(body.size)])
    end

    def build(recorded)
      return native(recorded) || function(recorded) if recorded["kind"] == "c"

      definition(recorded["kind"], body(recorded), recorded["overloaded"] ? OVERLOADED : 0)
    end

    def body(recorded)
      case recorded["kind"]
      when "ruby" then [@codes[recorded["code"]].address]
      when "reader", "writer" then [Vm.id_of(recorded["field"].to_s)]
      when "optimized" then [recorded["optimization"] | (recorded["index"] << 32)]
      when "block" then [block(recorded["code"]), Vm.ruby4? ? MAIN_RACTOR : 0]
      else []
      end
    end

    # The JITs know some of Ruby's own C methods.
    def native(recorded)
      method = @classes.native(recorded["owner"])&.then { find(_1, recorded["name"].to_s) }
      found = method && Vm.peek(entry_of(method) + DEFINITION)
      found if found && KINDS[Vm.peek(found, "C") & 0xf] == "c"
    end

    def function(recorded)
      name = recorded["plain_new"] ? "rb_class_new_instance_pass_kw" : "rb_io_flush"
      definition("c", [Vm.address_of(name), 0, recorded["arity"]])
    end

    def block(code)
      return Vm.word_of(:itself.to_proc) unless code

      Vm.word_of(proc {}).tap do |word|
        Vm.poke(Vm.peek(word + Vm::DATA_POINTER) + BLOCK_CODE, @codes[code].address)
      end
    end
  end
end
