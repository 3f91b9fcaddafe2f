# frozen_string_literal: true

require "json"
require "objspace"

# Ruby's own count of what it allocates from a start to a finish. No GC runs meanwhile.
module ExactAllocations
  class << self
    def start
      GC.start
      GC.disable
      @before = GC.stat(:total_allocated_objects)
      ObjectSpace.trace_object_allocations_start
    end

    # Gives JSON with the VM's `total`, and `sites` of [path, line, class, count].
    def finish
      ObjectSpace.trace_object_allocations_stop
      JSON.generate({ total: GC.stat(:total_allocated_objects) - @before, sites: sites })
    ensure
      ObjectSpace.trace_object_allocations_clear
      GC.enable
    end

    private

    def sites
      class_of = Kernel.instance_method(:class)
      counts = Hash.new(0)
      ObjectSpace.each_object do |object|
        path = ObjectSpace.allocation_sourcefile(object) or next
        line = ObjectSpace.allocation_sourceline(object)
        counts[[path, line, class_of.bind_call(object).name]] += 1
      end
      counts.map { |site, count| [*site, count] }
    end
  end
end
