# frozen_string_literal: true

module Recompile
  # An iseq in this Ruby. `depth` is how many blocks it is from its method.
  Code = Struct.new(:address, :depth, :words_below_stack) do
    def body = Vm.peek(address + LAYOUT[:iseq_body])

    def pc(position) = Vm.peek(body + LAYOUT[:body_encoded]) + (position * Vm::WORD)
  end

  # Makes iseqs of recorded instructions, or finds the ones that are built into this Ruby.
  class Codes
    # In struct rb_iseq_constant_body. The last two come just before a field of the layout.
    PARAMETERS = 16
    OPTIONAL_TABLE = 48
    KEYWORD = 56
    STACK_MAX = LAYOUT[:body_builtin_attrs] - 4
    MANDATORY_ONLY = LAYOUT[:body_jit_entry] - Vm::WORD
    ENVIRONMENT_WORDS = 3
    # The loader checks the depth of the stack, which it could only tell from the catch table.
    DEEP_START = [[:redo, nil, :at0, :at0, :at0, 20_000]].freeze

    def initialize(ingredients, values)
      @ingredients = ingredients
      @values = values
      @outer = {}
      sample = sample("def sample(a) = [a, a, a, a, a]")
      raise "this Ruby's iseqs are not laid out as expected" if stack_max(sample.body) != 5
    end

    def [](reference)
      made = @ingredients.make(reference, "a method's bytecode") { build(whole(_1)) }
      made.is_a?(Code) ? made : raise(Obstacle, made)
    end

    # Before any method is defined.
    def prepare
      @built_ins = ObjectSpace.each_object(Module).flat_map { iseqs_of(_1) }
                              .select { _1.path.start_with?("<internal:") }
                              .flat_map { with_relatives(_1) }.group_by { [_1.path, _1.label] }
    end

    # As it was recorded: its line, whether it has an event, its name, its types and its operands.
    def instruction(reference, position)
      by_position = @ingredients.make(reference, "some instructions") do |recorded|
        all = {}
        each_position(whole(recorded)) { |at, _, _, instruction| all[at] = instruction }
        all
      end
      by_position.fetch(position) { raise Obstacle, "no instruction starts at #{position}" }
    end

    def sample(source)
      iseq = RubyVM::InstructionSequence.compile(source).to_enum(:each_child).first
      Code.new(address_of(iseq), 0, iseq.to_a[10].size + ENVIRONMENT_WORDS + 1)
    end

    private

    def address_of(iseq) = Vm.call("rb_iseqw_to_iseq", Vm.word_of(iseq))

    def stack_max(body) = Vm.peek(body + STACK_MAX, "L")

    def names_of(iseq) = iseq.to_a.last.grep(Array).map { _1.first.name }

    def whole(recorded)
      return recorded unless recorded&.key?("first_parts")

      parts = recorded["first_parts"].map { @ingredients.fetch(_1, "some bytecode") }
      return unless parts.all?

      recorded.merge("instructions" => (parts << recorded).flat_map { _1["instructions"] })
    end

    # Gives a Code, or why there can be none.
    def build(recorded)
      return "the recording lacks some bytecode" unless recorded
      return "#{recorded["label"]} could not be read" unless recorded["instructions"]

      names = recorded["instructions"].map { _1[2] }
      below = recorded["locals"] + ENVIRONMENT_WORDS + (recorded["type"] == "method" ? 1 : 0)
      iseq = built_in(recorded, names) || load_checked(recorded, names)
      Code.new(address_of(iseq), recorded["depth"], below).tap { empty_caches(_1, recorded) }
    rescue SyntaxError, StandardError => e
      "this Ruby cannot load #{recorded["label"]}: #{e.message.lines.first&.chomp}"
    end

    def built_in(recorded, names)
      return unless recorded["path"]&.start_with?("<internal:")

      found = @built_ins.fetch(recorded.values_at("path", "label"), [])
                        .select { names_of(_1) == names }
                        .min_by { (_1.first_lineno - recorded["line"]).abs }
      return found if found || names.none?(/builtin/)

      raise Obstacle, "its built-in method has other bytecode"
    end

    def iseqs_of(mod)
      names = mod.instance_methods(false) + mod.private_instance_methods(false)
      own = names.filter_map { RubyVM::InstructionSequence.of(mod.instance_method(_1)) }
      return own if mod.singleton_class? || mod.singleton_methods(false).empty?

      own + iseqs_of(mod.singleton_class)
    end

    def with_relatives(iseq)
      shortcut = Vm.peek(Code.new(address_of(iseq)).body + MANDATORY_ONLY)
      others = shortcut.zero? ? [] : [Fiddle.dlunwrap(Vm.call("rb_iseqw_new", shortcut))]
      iseq.each_child { others << _1 }
      [iseq, *others.flat_map { with_relatives(_1) }]
    end

    def each_position(recorded)
      recorded["instructions"].inject(0) do |position, instruction|
        yield position, instruction[3], instruction.drop(4), instruction
        position + 1 + instruction[3].size
      end
    end

    def empty_caches(code, recorded)
      each_position(recorded) { |at, types| Vm.poke(Vm.peek(code.pc(at + 1)), 0) if types == "K" }
    end

    def load_checked(recorded, names)
      depth = recorded["depth"]
      parent = outer(recorded["outer_type"], depth - 1) if depth.positive?
      iseq = load(recorded, body_of(recorded), parent)
      raise Obstacle, "its bytecode came out differently" unless names_of(iseq) == names

      code = Code.new(address_of(iseq))
      put_literals(code, recorded)
      put_parameters(code.body, recorded)
      limits = recorded.values_at("stack_max", "attributes")
      Vm.write(code.body + STACK_MAX, limits.pack("LL"))
      iseq
    end

    def load(recorded, body, parent)
      locals = Array.new(recorded["locals"]) { :"local#{_1}" }
      misc = { arg_size: 0, local_size: locals.size, stack_max: 1, node_id: -1, parser: :prism,
               node_ids: [-1] * body.size }
      data = ["YARVInstructionSequence/SimpleDataFormat", 0, 0, 1, misc, recorded["label"].to_s,
              recorded["path"].to_s, nil, recorded["line"], recorded["type"].to_sym, locals, {},
              DEEP_START, [:at0, *body]]
      Fiddle.dlunwrap(Vm.call("rb_iseq_load", Vm.word_of(data), parent || 0, Vm::QNIL))
    end

    def empty(type, parent)
      load({ "locals" => 0, "line" => 0, "type" => type }, [[:putnil], [:leave]], parent)
    end

    # Of what is around a block, and of a block that is passed, the JIT minds only that it is there.
    def outer(type, depth)
      @outer[[type, depth]] ||=
        address_of(depth.zero? ? empty(type, nil) : empty("block", outer(type, depth - 1)))
    end

    def body_of(recorded)
      body = []
      each_position(recorded) do |position, types, operands, (line, has_event, name)|
        body.push(*(label(position) unless position.zero?), line, *(:RUBY_EVENT_LINE if has_event))
        body << [name.to_sym, *operands.zip(types.chars).map { |one, type| operand(one, type) }]
      end
      body
    end

    # The types are the letters of insn_op_types. Literals and caches are 0.
    def operand(recorded, type)
      case type
      when "L", "N" then recorded
      when "O" then label(recorded)
      when "I", "K" then symbols(recorded)
      when "C" then call_data(recorded)
      when "H" then cases(recorded)
      when "S" then passed_block(recorded)
      else 0
      end
    end

    def label(position) = :"at#{position}"

    def symbols(names) = names.is_a?(Array) ? names.map { symbols(_1) } : names.to_s.to_sym

    def cases(recorded) = recorded.flat_map { |key, target| [key, label(target)] }

    def passed_block(is_there) = (empty("block", outer("method", 0)) if is_there)

    def call_data(call)
      keywords = call["keywords"]&.map(&:to_sym)
      { mid: call["name"]&.to_sym, flag: call["flags"], kw_arg: keywords,
        orig_argc: call["argc"] - keywords.to_a.size }
    end

    def put_literals(code, recorded)
      each_position(recorded) do |position, types, operands|
        operands.each_with_index do |literal, index|
          Vm.poke(code.pc(position + 1 + index), @values[literal]) if types[index] == "V"
        end
      end
    end

    def put_parameters(body, recorded)
      Vm.write(body + PARAMETERS, recorded["parameters"].pack("l8"))
      Vm.poke(body + OPTIONAL_TABLE, Vm.keep_words(recorded["optional"])) if recorded["optional"]
      return unless (keyword = recorded["keyword"])

      tables = [keyword["names"].map { Vm.id_of(_1.to_s) }, keyword["defaults"].map { @values[_1] }]
      Vm.poke(body + KEYWORD,
              Vm.keep([*keyword["numbers"], *tables.map { Vm.keep_words(_1) }].pack("l4Q2")))
    end
  end
end
