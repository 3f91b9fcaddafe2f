# frozen_string_literal: true

module Recompile
  # Stand-ins for classes and modules. Ruby's own stand for themselves.
  class Classes
    KINDS = %w[class module singleton metaclass].freeze
    NAME = /\A[A-Z]\w*(::[A-Z]\w*)*\z/
    # A singleton class of one of these changes what YJIT assumes.
    WATCHED = [String, Array, Hash].freeze

    def initialize(ingredients)
      @ingredients = ingredients
      @attached = {}.compare_by_identity
    end

    # Making a singleton class can discard code, so all are made at the start.
    def prepare
      @ingredients.each_reference(*KINDS) { |reference, _| self[reference] }
    end

    def [](reference) = @ingredients.make(reference, "a class") { _1 ? build(_1) : Object }

    # The object that a singleton class was made for.
    def instance_of(klass) = @attached[klass]

    # It, if it is one of Ruby's own or the metaclass of one.
    def native(reference)
      recorded = @ingredients.fetch(reference, "a class") or return
      recorded["of"] ? native(recorded["of"])&.singleton_class : core(recorded["name"])
    end

    private

    def build(recorded)
      case recorded["is"]
      when "metaclass" then self[recorded["of"]].singleton_class
      when "singleton" then singleton(recorded)
      else core(recorded["name"]) || fresh(recorded)
      end
    end

    def core(name)
      return unless name&.match?(NAME) && built_in?(name.split("::").first) && built_in?(name)

      Object.const_get(name).then { _1 if _1.is_a?(Module) }
    end

    def built_in?(name)
      location = Object.const_source_location(name)
      location && (location.empty? || location.first.match?(/\A(<|ruby\z)/))
    end

    def fresh(recorded)
      made = recorded["is"] == "module" ? Module.new : Class.new(superclass(recorded))
      word = Vm.word_of(made)
      Vm.call("rb_define_alloc_func", word, Vm.address_of("rb_obj_alloc")) if recorded["allocates"]
      if recorded["name"]
        Vm.call("rb_set_class_path_string", word, Vm.word_of(Object), Vm.word_of(recorded["name"]))
      end
      made
    end

    def superclass(recorded) = recorded["super"] ? self[recorded["super"]] : BasicObject

    def singleton(recorded)
      object = recorded["main"] ? TOPLEVEL_BINDING.receiver : Object.new
      word = Vm.word_of(object)
      unless recorded["main"]
        parent = superclass(recorded)
        Vm.poke(word + Vm::CLASS, Vm.word_of(WATCHED.include?(parent) ? Class.new(parent) : parent))
      end
      Fiddle.dlunwrap(Vm.call("rb_singleton_class", word)).tap { @attached[_1] = word }
    end
  end
end
