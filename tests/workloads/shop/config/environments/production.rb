# frozen_string_literal: true

Rails.application.configure do
  config.enable_reloading = false
  config.eager_load = true
  config.secret_key_base = SecureRandom.hex(32)
  config.logger = ActiveSupport::TaggedLogging.new(ActiveSupport::Logger.new($stderr))
  config.log_level = :warn
  config.cache_store = :memory_store
  config.public_file_server.enabled = false
  config.active_job.queue_adapter = ActiveJob::QueueAdapters::AsyncAdapter.new(max_threads: 2)
end
