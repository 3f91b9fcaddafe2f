# frozen_string_literal: true

module Recompile
  # Takes the recorded steps, in their order.
  class Session
    # The tags of a block handler.
    RUBY_BLOCK = 1
    C_BLOCK = 3
    CACHE_FLAGS = 0x1a # T_IMEMO
    TRIGGERS = %w[entry entry_stub branch call exception].freeze

    def initialize(jit, ingredients, spare_shapes)
      GC.disable
      @ingredients = ingredients
      @classes = Classes.new(ingredients)
      @values = Values.new(ingredients, @classes, spare_shapes)
      @codes = Codes.new(ingredients, @values)
      @methods = Methods.new(ingredients, @classes, @codes)
      @frame = Frame.new
      @jit = (jit == "zjit" ? Zjit : Yjit).new(@frame, @codes)
      @caches = Hash.new { |all, name| all[name] = [] }
      @profiled = Hash.new { |all, code| all[code] = {}.compare_by_identity }
    end

    def run(plan, reporter)
      @reporter = reporter
      @compared = plan["compare"].to_h { [_1, true] }
      @jit.enable
      [@classes, @values, @codes, @methods, @jit].each(&:prepare)
      steps = @ingredients.steps
      steps.each { |number, step| take(number, step) unless plan["skip"]&.include?(number) }
      (@compared.keys - steps.map(&:first)).each do |number|
        reporter.obstacle(number, { "method" => "Ingredient #{number}" }, "it is not a step")
      end
      reporter.finish
    end

    private

    def take(number, step)
      step["after"].each { @ingredients.fetch(_1, "an earlier step") }
      respond_to?(hook = "on_#{step["step"]}", true) ? __send__(hook, step) : compile(number, step)
    rescue StandardError => e
      reason = e.is_a?(Obstacle) ? e.message : "its inputs make no sense (#{e.message[0, 200]})"
      @reporter.obstacle(number, step, reason) if @compared[number]
    end

    def compile(number, step)
      raise Obstacle, "its kind of step is unknown" unless TRIGGERS.include?(step["step"])

      code = @codes[step["code"]]
      @codes.instruction(step["code"], step["at"])
      @reporter.start(number, step)
      make = @jit.approach(step, code)
      needed = @profiled[step["code"]].keys.flat_map { changes(_1) } + show(step["sees"])
      return Vm.with(needed, &make) unless @compared[number]

      before = @jit.state
      returned = Vm.with(needed) { @reporter.time(&make) }
      @reporter.result(number, step, @jit.result(before, returned))
    end

    # Puts what was seen in the frame, and gives the changes to memory that go with it.
    def show(reference)
      seen = reference && @ingredients.fetch(reference, "what the JIT saw")
      return @frame.show(Vm::QNIL, [], 0, 0).then { [] } unless seen

      @ingredients.lack("some of what the JIT saw (ingredient #{reference["id"]})") if seen["cut"]
      stack = seen["stack"].map { @values[_1] }
      caller = @methods.caller_of(seen)
      @frame.show(@values[seen["self"]], stack, handler(seen["block"]), caller)
      return changes(seen) if caller.zero?

      changes(seen) << [caller + Methods::DEFINED_CLASS, [class_of(stack.first)].pack("Q")]
    end

    def changes(seen)
      [seen["self"], *seen["stack"]].flat_map { @values.present(_1) } + @methods.changes(seen)
    end

    def class_of(word)
      is_special = word.anybits?(7) || word.zero?
      is_special ? Vm.word_of(Fiddle.dlunwrap(word).class) : Vm.peek(word + Vm::CLASS)
    end

    def handler(block)
      case block
      when nil then 0
      when "symbol" then Vm.word_of(:itself)
      when "proc" then Vm.word_of(proc {})
      when "c" then captured(0) | C_BLOCK
      else captured(@codes[block].address) | RUBY_BLOCK
      end
    end

    def captured(code) = Vm.keep_words([Vm::QNIL, 0, code])

    def on_profile(step)
      @frame.enter(@codes[step["code"]], step["at"])
      needed = show(step["sees"])
      seen = step["sees"] && @ingredients.fetch(step["sees"], "what the JIT saw")
      @profiled[step["code"]][seen] = true if seen
      instruction = @codes.instruction(step["code"], step["at"])[2]
      Vm.with(needed) { @jit.profile(instruction) }
    end

    def on_constant_cached(step)
      code = @codes[step["code"]]
      cache = Vm.peek(code.pc(step["at"] + 1))
      cref = step["cref"] ? 1 : 0
      # 3.4 and 4.0 have the cref in different words.
      Vm.poke(cache, Vm.keep_words([CACHE_FLAGS, @values[step["value"]], cref, 0, cref]))
      @codes.instruction(step["code"], step["at"]).last.each { @caches[_1] << cache }
      @jit.constant_cached(code, cache, step["at"])
    end

    def on_constant_changed(step)
      @caches.delete(step["name"])&.each { Vm.poke(_1, 0) }
      @jit.notify("constant_state_changed", Vm.id_of(step["name"]))
    end

    def on_method_changed(step)
      @methods.take_served(step["entry"]).each { @jit.notify("cme_invalidate", _1) }
    end

    def on_escape(step) = @jit.escape(@codes[step["code"]])

    def on_singleton(step)
      @jit.notify("invalidate_no_singleton_class", Vm.word_of(@classes[step["class"]]))
    end

    def on_all_discarded(_step) = @jit.notify("tracing_invalidate_all")
  end
end
