# frozen_string_literal: true

require_relative "support/tracing"

# A script written for rbspy works with only the program's name changed.
class RbspyFlagsTest < TracingTest
  def test_record_and_report_take_rbspys_long_flags
    worker = start(any_ruby, Rigs.workload("worker.rb"), "forever").tap(&:hear)
    flags = %w[--rate 200 --duration 1 --format flamegraph --file a.svg --raw-file a.raw.gz
               --subprocesses --on-cpu --nonblocking --silent --no-drop-root --flame-min-width 0.2]
    _, errors, status = rbloupe("record", "--pid", worker.pid, flags, chdir: dir)

    assert_predicate status, :success?, errors
    assert_includes File.read("#{dir}/a.svg"), "Worker.work"
    rbloupe(%w[report --input a.raw.gz --output a.txt --format collapsed], chdir: dir)

    assert_match(/\A<main> - .*;Worker.work - /, File.read("#{dir}/a.txt"))
  end
end
