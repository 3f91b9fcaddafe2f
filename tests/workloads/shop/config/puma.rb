# frozen_string_literal: true

environment "production"
bind "tcp://127.0.0.1:0"
workers Integer(ENV.fetch("WEB_CONCURRENCY", 2))
threads 5, 5
preload_app!
silence_single_worker_warning
