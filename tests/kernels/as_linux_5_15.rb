# frozen_string_literal: true

# Runs the checks with only the BPF helpers of Linux 5.15. It mounts over the kernel's types, and so
# is only for a guest.
require_relative "../e2e/support/linux_5_15"

WHOLE_RBLOUPE = ENV.fetch("RBLOUPE")
OLDER_TYPES = "/tmp/older_types"
ENV["RBLOUPE"] = "/tmp/rbloupe"
Linux515.write_rbloupe(WHOLE_RBLOUPE, ENV.fetch("RBLOUPE"))
Linux515.write_types(OLDER_TYPES)
system("mount", "--bind", OLDER_TYPES, Linux515::BTF, exception: true)

require_relative "checks"

# With its own helpers, this kernel's verifier sees other code.
class KernelTest
  OWN_TYPES = ["unshare", "-m", "sh", "-c", "umount #{Linux515::BTF} && exec \"$@\"", "sh"].freeze

  def record_with_own_helpers(*options)
    path = new_recording_path
    command = [OWN_TYPES, WHOLE_RBLOUPE, record_words(path), "--exits", "exact", options, "--",
               any_ruby, YJIT, KNOWN_EXITS]
    Recording.new(path, *Open3.capture3(*command.flatten)).tap do |result|
      assert_predicate result.status, :success?, result.stderr
    end
  end

  [[], %w[--wall --native --allocations] + COMPILES].each do |set|
    define_method("test_the_kernels_own_helpers_count_exits #{set.first}".strip) do
      assert_equal 100_000, site_count(record_with_own_helpers(set).process)
    end
  end
end
