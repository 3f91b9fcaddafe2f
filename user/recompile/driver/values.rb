# frozen_string_literal: true

module Recompile
  # Stand-ins for values, as VALUE words. The JIT reads only an object's flags, class and shape,
  # and a few lengths.
  class Values
    FROZEN = 1 << 11
    HEAP_FLAG = 1 << 16 # ROBJECT_HEAP, which ZJIT profiles in every type of object
    SHAPE = 4 # the upper half of the flags
    SHAPE_SIZE = 40
    SHAPE_INDEX_MASK = (1 << 19) - 1
    MAX_FIELDS = 144 # max_iv_count in a class, with variation_count soon after
    VARIATIONS = 148
    FIELDS_OBJECT = 40
    MAX_VARIATIONS = 8
    FIELDS_IN_SLOT = [3, 8, 18, 38, 78].freeze
    # Each makes a new object of a type, from its length.
    BARE = {
      "string" => ->(_) { +"" }, "array" => ->(length) { Array.new(length) },
      "hash" => ->(_) { {} }, "regexp" => ->(_) { Regexp.new("") }, "data" => ->(_) { proc {} },
      "float" => ->(_) { Float("1e-300") }, "bignum" => ->(_) { Integer("1#{"0" * 30}") },
      "struct" => ->(length) { Struct.new(*Array.new([length, 1].max) { :"member#{_1}" }).new }
    }.freeze

    def initialize(ingredients, classes, spare_shapes)
      @ingredients = ingredients
      @classes = classes
      @spare_shapes = spare_shapes
      @narrow_shapes = {}
      @nameless = 0
    end

    # A name that has been made a static Symbol can never be a dynamic one.
    def prepare
      @ingredients.each_reference("symbol") { |reference, one| self[reference] if one["dynamic"] }
      @ingredients.each_reference("symbol", "object") { |reference, _| self[reference] }
    end

    def [](value)
      return Vm.word_of(value) unless value.is_a?(Hash)

      @ingredients.make(value, "a value") { _1 ? build(_1) : Vm::QNIL }
    end

    # Brings a value that is about to be looked at up to date. Gives the changes that it needs.
    def present(value)
      recorded = @ingredients.fetch(value, "a value") if value.is_a?(Hash)
      return [] unless recorded && recorded["is"] == "object"

      word = self[value]
      return module_changes(word, recorded) if recorded["module"]

      recorded["class"] ? class_changes(@classes[recorded["class"]], word) : []
    end

    private

    # In 4.0 a module's shape is that of the object that has its fields.
    def module_changes(word, recorded)
      add_fields(word, recorded)
      fields = Vm.ruby4? ? Vm.peek(word + FIELDS_OBJECT) : 0
      return [] if fields.zero?

      [[fields + SHAPE, [shape_id(recorded, Vm.peek(fields + SHAPE, "L"))].pack("L")]]
    end

    def class_changes(klass, word)
      address = Vm.word_of(klass)
      return [[address + VARIATIONS, "\0"]] unless @classes.instance_of(klass)

      [[address + LAYOUT[:class_attached], [word].pack("Q")]]
    end

    def build(recorded)
      case recorded["is"]
      when "flonum" then Vm.word_of(1.5)
      when "undef" then Vm::QUNDEF
      when "symbol" then symbol(recorded["name"] || "symbol #{@nameless += 1}", recorded["dynamic"])
      else recorded["module"] ? Vm.word_of(@classes[recorded["module"]]) : object(recorded)
      end
    end

    def symbol(name, dynamic)
      Vm.call("rb_intern_str", Vm.word_of(name)) unless dynamic
      word = Vm.word_of(name.to_sym)
      word.anybits?(7) == !dynamic ? word : symbol("#{name} ", dynamic)
    end

    def object(recorded)
      klass = recorded["class"] && @classes[recorded["class"]]
      return @classes.instance_of(klass) if klass.equal?(TOPLEVEL_BINDING.receiver.singleton_class)

      shaped = shaped(recorded)
      word = recorded["type"] == "object" ? shaped : Vm.word_of(bare(recorded))
      Vm.poke(word, flags(recorded, Vm.peek(word, "L")), "L")
      Vm.poke(word + SHAPE, shape_id(recorded, Vm.peek(shaped + SHAPE, "L")), "L")
      Vm.poke(word + Vm::CLASS, klass ? Vm.word_of(klass) : 0)
      word
    end

    def bare(recorded) = BARE.fetch(recorded["type"]).call(recorded.fetch("length", 0))

    def flags(recorded, flags)
      flags |= FROZEN if recorded["frozen"]
      return flags unless recorded.key?("heap_flag")

      recorded["heap_flag"] ? flags | HEAP_FLAG : flags & ~HEAP_FLAG
    end

    # An object that has come by the recorded shape in the ordinary way.
    def shaped(recorded)
      helper = Class.new
      Vm.poke(Vm.word_of(helper) + MAX_FIELDS, FIELDS_IN_SLOT.fetch(recorded.fetch("slot", 0)), "S")
      Vm.poke(Vm.word_of(helper) + VARIATIONS, MAX_VARIATIONS, "C") if recorded["complex"]
      object = recorded["type"] == "object" ? helper.allocate : +""
      add_fields(Vm.word_of(object), recorded)
      object.instance_variable_set(:@never_seen, nil) if recorded["complex"]
      Vm.word_of(recorded["frozen"] ? object.freeze : object)
    end

    def add_fields(word, recorded)
      return if Vm.peek(word).anybits?(FROZEN)

      recorded.fetch("fields", []).each_with_index do |name, index|
        next Vm.call("rb_obj_id", word) if name == "object_id"

        id = Vm.id_of(name || "nameless #{index}")
        Vm.call("rb_ivar_set", word, id, Vm::QNIL) if Vm.call("rb_ivar_defined", word, id).zero?
      end
    end

    def shape_id(recorded, id)
      return id if !recorded["narrow"] || id < NARROW_SHAPES || id > SHAPE_INDEX_MASK

      @narrow_shapes[id] ||= (@spare_shapes.pop || id).tap do |spare|
        Vm.write(shape(spare), Vm.read(shape(id), SHAPE_SIZE))
      end
    end

    def shape(id)
      return Vm.call("rb_shape_get_shape_by_id", id) unless Vm.ruby4?

      Vm.peek(Vm.address_of("rb_shape_tree")) + (id * SHAPE_SIZE)
    end
  end
end
