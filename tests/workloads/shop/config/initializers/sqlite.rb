# frozen_string_literal: true

# SQLite's own timeout waits while holding the GVL, which stops the thread that has the lock. This
# sleeps in Ruby, for ten seconds at most, as Rails 8 does.
module SleepWhileBusy
  private

  def configure_connection
    @raw_connection.busy_handler { |tries| tries < 10_000 && sleep(0.001) }
    super
  end
end

ActiveSupport.on_load(:active_record_sqlite3adapter) { prepend SleepWhileBusy }
