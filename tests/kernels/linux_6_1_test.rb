# frozen_string_literal: true

exec File.expand_path("../../tools/in-kernel.sh", __dir__), "6.1",
     "ruby", "--disable-gems", "-W0", "tests/kernels/as_linux_5_15.rb", *ARGV
