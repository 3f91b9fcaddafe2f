# frozen_string_literal: true

require_relative "../support/containers"
require_relative "../support/serving"
require_relative "../support/tracing"

# What `serve` says of real Rubies, across the parts of its run.
class ServeTest < TracingTest
  SHORT_PARTS = %w[--rotate 2s].freeze

  def steady = start(any_ruby, "--yjit", Rigs.workload("steady.rb")).tap(&:hear)

  def round(process) = Integer(process.tap(&:say).hear)

  def shelved = Dir["#{dir}/kept/*.rbl"]

  def site_count(process)
    process["exits"]["sites"].select { _1["method"] == "Cart#total" }.sum { _1["count"] }
  end

  # Each round is a new thread and a new stack, so some fall in the moments of a rollover.
  def test_counts_and_names_are_exact_across_parts_in_metrics_reports_and_files
    process = steady
    first = round(process)
    rounds = 0
    status = Serving.run("-p", process.pid, "--exits", "exact", "--dir", "#{dir}/kept",
                         SHORT_PARTS) do |serving|
      last = nil
      Rigs.wait_for("three rollovers") { (last = round(process)) && (rounds += 1) && shelved[3] }
      serving.settle
      assert_every_view_has(serving, rounds, last - first)
    end

    assert_predicate status, :success?
    assert_whole Recording.new("#{dir}/kept"), rounds
    shelved.each { assert Recording.new(_1).json["complete"], _1 }
  end

  def test_a_profile_has_only_the_seconds_after_its_request
    early, late = Array.new(2) { start_worker }
    Serving.run("-p", early.pid, "-p", late.pid, "--rate", 500, SHORT_PARTS) do |serving|
      work(early)
      serving.settle
      profile = Thread.new { serving.body("/debug/pprof/profile?seconds=3&debug=0") }
      work(late) while profile.alive?
      tags = pprof("-tags", script(profile.value, "cpu.pb.gz"))

      assert_equal [late.pid.to_s], tags[/^ *pid:.*?\n\n/m].scan(/: (\d+)$/).flatten
      assert_equal %w[pid process ruby_container state tid], tags.scan(/^ *(\w+): Total/).flatten
      assert_in_delta 2, serving.report("seconds=2")["duration_s"], 1
      assert_equal [early.pid], serving.report("pid=#{early.pid}")["processes"].map { _1["pid"] }
    end
  end

  def test_metrics_and_reports_go_by_container
    Serving.run("--rate", 200) do |serving|
      Containers.runc("/mnt/host/worker.rb", "forever") do |container|
        name = container.name
        Rigs.wait_for("its samples") { serving.metric("samples_total", container: name)&.positive? }

        assert_equal 1, serving.metric("processes", container: name, jit: "none")
        assert_nil serving.metric("side_exits_seen_total", container: name)
        assert_equal [container.pid],
                     serving.report("container=#{name}")["processes"].map { _1["pid"] }
        assert_equal "404", serving.get("/report.json?container=no-#{name}").code
      end
    end
  end

  def test_the_folder_keeps_within_its_size_and_loses_no_other_file
    FileUtils.mkdir("#{dir}/kept")
    old = (1..3).map { script("x" * 7000, "kept/rbloupe-serve-2020010#{_1}T000000Z-web.rbl") }
    other = script("x" * 50_000, "kept/rbloupe-20200101-000000.rbl")
    Serving.run("-p", start_worker.pid, "--dir", "#{dir}/kept", "--dir-size", "16K", &:settle)
    own = shelved - [other]

    assert_path_exists other
    assert_equal [false, true], old.values_at(0, 2).map { File.exist?(_1) }
    assert_operator own.sum { File.size(_1) }, :<=, 16 * 1024
    assert_equal 1, Recording.new(own.last).processes.size
  end

  slow_test
  def test_a_full_disk_is_counted_and_saving_resumes
    FileUtils.mkdir(small = "#{dir}/small")
    fill = 'mount -t tmpfs -o size=64k none $0 && fallocate -l 64k $0/filler && exec "$@"'
    mount = ["unshare", "--mount", "sh", "-c", fill, small]
    Serving.run("-p", start_worker.pid, "--dir", small, SHORT_PARTS, through: mount) do |serving|
      Rigs.wait_for("the loss") { serving.metric("lost_parts_total", where: "dir").positive? }

      assert serving.report["complete"]
      File.delete("/proc/#{serving.pid}/root#{small}/filler")
      Rigs.wait_for("a saved part") { serving.log.include?("saved in #{small} again") }

      assert_equal 1, serving.log.scan("no space left").size, serving.log
    end
  end

  def test_a_limit_is_told_in_every_part_and_logged_once
    start_worker(any_ruby)
    words = ["-p", Process.pid, "--limit", "binaries=1", "--dir", "#{dir}/kept", SHORT_PARTS]
    notice = "--limit binaries=1 was reached"
    Serving.run(words) do |serving|
      Rigs.wait_for("a rollover") { shelved[1] }
      serving.stop

      assert_equal 1, serving.log.scan(notice).size, serving.log
    end

    shelved.first(2).each { assert_includes Recording.new(_1).json["notices"].to_s, notice }
  end

  private

  def pprof(*words)
    output, status = Open3.capture2e(File.join(Rigs.folder("pprof"), "pprof"), *words)
    assert_predicate status, :success?, output
    output
  end

  def assert_every_view_has(serving, rounds, compiled)
    exits = serving.report["processes"].first["exits"]["total"]

    assert_whole Recording.new(script(serving.body("/recording.rbl"), "served.rbl")), rounds
    assert_includes serving.body("/report.html"), "Cart#round_#{rounds}"
    assert_equal exits, serving.metric("side_exits_seen_total")
    assert_equal exits, serving.metric("side_exits_total", accuracy: "exact")
    assert_equal exits, serving.metric("side_exits_interval_total", bound: "high")
    assert_equal compiled, serving.metric("jit_compiled_iseqs_total", jit: "yjit")
    assert_equal 0, serving.metric("lost_total")
  end

  # The kernel may be moving a page as it is read, which gives a round a second, unreadable stack.
  def counts_by_round(stacks)
    stacks.group_by { |frames, _| [frames.first[/round_\d+/], frames.join[/Cart#(round_\d+)/, 1]] }
          .map do |names, found|
            assert_equal 1, found.count { |frames, _| frames.none?(/\[unreadable\]/) }, found
            [*names, found.sum(&:last)]
          end
  end

  def assert_whole(recording, rounds)
    stacks = recording.stacks("--source", "exits", "--group-by", "thread")
    by_round = counts_by_round(stacks.select { |frames, _| frames.grep(/Cart#total/).any? })

    assert recording.json["complete"]
    assert recording.process.dig("exits", "exact")
    assert_equal 1000 * rounds, site_count(recording.process)
    assert_equal (2..(rounds + 1)).map { ["round_#{_1}", "round_#{_1}", 1000] }.sort, by_round.sort
  end
end
