# frozen_string_literal: true

# Has Sidekiq run a job of its own kind and one of Active Job's, in this process.
require "logger"
require "active_job"
require "sidekiq"
require "sidekiq/api"
require_relative "burn"

DONE = Thread::Queue.new

class BaseWorker
  include Sidekiq::Job

  def perform(_argument) = ImportJob.perform_now("ExportWorker")
end

class ExportWorker < BaseWorker; end

class ImportJob < ActiveJob::Base
  self.queue_adapter = :sidekiq

  def perform(name) = DONE << Burn.as(name)
end

sidekiq = Sidekiq.configure_embed { _1.queues = %w[default] }
ExportWorker.perform_async(ENV.fetch("SECRET"))
ImportJob.perform_later("ImportJob")
sidekiq.run
2.times { DONE.pop }
$stdout.flush
exit!(0)
