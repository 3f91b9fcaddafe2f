# frozen_string_literal: true

require "zlib"
require_relative "../support/tracing"

# `report` and `convert` on real recordings, made under two host names.
class MergeTest < TracingTest
  def on_host(name) = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', name]

  def report(*words)
    out, err, status = rbloupe("report", *words, binmode: true)
    assert_predicate status, :success?, err
    out
  end

  def samples(*words)
    JSON.parse(report(*words, "-f", "json"))["processes"].to_h do |process|
      [process.values_at("host", "pid"), process["samples"]]
    end
  end

  def assert_refused(message, *words)
    _, err, status = rbloupe(*words)
    refute_predicate status, :success?
    assert_includes err, message
  end

  # One worker, recorded twice at once, stands for equal pids on two hosts.
  def test_two_hosts_make_one_report_in_which_each_keeps_its_own
    worker = start_worker
    beta = nil
    alpha = recording("--pid", worker.pid, through: on_host("alpha")) do
      beta = recording("--pid", worker.pid, through: on_host("beta")) { work(worker) }
    end
    own = { ["alpha", worker.pid] => alpha, ["beta", worker.pid] => beta }
          .transform_values { _1.process["samples"] }

    assert_each_keeps(own, beta.path, alpha.path)
    assert_hosts_are_shown(worker.pid)
    assert_mistakes_are_refused(alpha.path, beta.path)
    assert_a_saved_merge_reads_the_same(own)
  end

  private

  def assert_each_keeps(own, *paths)
    assert own.values.all?(&:positive?)
    assert_equal own, samples(*paths)
    assert_equal own, samples(dir)
    assert_equal own.drop(1).to_h, samples(dir, "--host", "b*")
  end

  def assert_hosts_are_shown(pid)
    roots = report(dir, "-f", "collapsed", "--group-by", "host").lines.map { _1[/\A[^;]*/] }

    assert_equal ["[host alpha]", "[host beta]"], roots.uniq
    assert_match(/^ +#{pid} +beta /, report(dir))
    assert_includes Zlib.gunzip(report(dir, "-f", "pprof")), "\x04beta"
    assert_includes report(dir, "-f", "html"), '"kind":"host","name":"host beta"'
  end

  def assert_mistakes_are_refused(alpha, beta)
    assert_refused "It has: alpha, beta.", "report", dir, "--host", "gamma"
    assert_refused "they are the same recording", "report", dir, alpha
    assert_refused "is the recording itself", "report", dir, "-f", "json", "-o", beta
    assert_refused "does not replace a file", "convert", alpha, alpha, beta
    assert_refused "there is no .rbl or .jsonl file", "report", alpha, Dir.mktmpdir(nil, dir)
  end

  def assert_a_saved_merge_reads_the_same(own)
    expected = report(dir, "-f", "json")
    saved = File.join(dir, "all.rbl")
    rbloupe("convert", dir, saved)

    assert_equal expected, report(saved, "-f", "json")
    assert_equal own.first(1).to_h, samples(saved, "--host", "alpha")
  end
end
