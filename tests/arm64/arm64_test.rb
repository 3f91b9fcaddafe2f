# frozen_string_literal: true

exec File.expand_path("../../tools/in-kernel.sh", __dir__), "arm64",
     "ruby", "--disable-gems", "-W0", "tests/arm64/checks.rb", *ARGV
