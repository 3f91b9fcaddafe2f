# frozen_string_literal: true

# Runs two jobs in turn for ever, under the names by which Active Job is known.
module ActiveJob
  # As much of it as a tracer looks for.
  module Execution
    def perform_now = perform
  end
end

# The larger job.
class InvoiceJob
  include ActiveJob::Execution

  def perform = add_up
  def add_up = 300_000.times { _1 * 2 }
end

# The smaller one.
class MailJob
  include ActiveJob::Execution

  def perform = compose
  def compose = 100_000.times { _1 * 2 }
end

puts "started"
$stdout.flush
loop { [InvoiceJob, MailJob].each { _1.new.perform_now } }
