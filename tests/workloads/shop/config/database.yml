production:
  adapter: sqlite3
  database: <%= File.join(ENV.fetch("SHOP_FOLDER"), "shop.sqlite3").to_json %>
  # One for each of Puma's threads and of Active Job's.
  pool: 7
  # SQLite refuses at once a write that follows a read in a deferred transaction.
  default_transaction_mode: immediate
  pragmas:
    synchronous: "off"
