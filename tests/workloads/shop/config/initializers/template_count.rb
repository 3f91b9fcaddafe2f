# frozen_string_literal: true

# /status tells how many templates a worker has compiled.
compiled = Rails.configuration.x.compiled_templates = Concurrent::AtomicFixnum.new
ActiveSupport::Notifications.subscribe("!compile_template.action_view") { compiled.increment }
