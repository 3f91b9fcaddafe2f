# frozen_string_literal: true

# A planted leak.
module Audit
  Visit = Struct.new(:is_read, :at)

  @visits = []

  def self.note(is_read)
    @visits << Visit.new(is_read, Process.clock_gettime(Process::CLOCK_REALTIME, :second))
  end
end
