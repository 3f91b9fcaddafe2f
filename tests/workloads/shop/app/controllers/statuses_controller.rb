# frozen_string_literal: true

# What the worker that answers knows about itself.
class StatusesController < ApplicationController
  def show
    render json: { pid: Process.pid, yjit: RubyVM::YJIT.runtime_stats,
                   cpu_s: Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID),
                   endpoint_cpu_s: EndpointClocks::SECONDS,
                   compiled_templates: Rails.configuration.x.compiled_templates.value }
  end
end
