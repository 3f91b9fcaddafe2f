# frozen_string_literal: true

require "date"
require "yaml"
require "zlib"
require_relative "../support/cli_case"

# The history's files, as rbloupe writes them and as people edit them. It needs no privileges.
class HistoryStoreTest < Minitest::Test
  include CliCase

  CASES = File.expand_path("../../replay", __dir__)
  RECORDING = "#{CASES}/ruby-3.4/recording.rbl".freeze
  FILE = "h/yjit-stats/shop.yml"
  RUBYBENCH = %w[ratio_in_yjit avg_len_in_yjit inline_code_size outlined_code_size
                 compiled_iseq_count compiled_block_count invalidation_count invalidation_ratio
                 binding_allocations binding_set constant_state_bumps compile_time_ms
                 side_exits_total total_exits top_exit_reasons].freeze
  CLEAN = <<~YAML
    20261201: {"ratio_in_yjit":99.5,"side_exits_total":1200,"note":"café"}
    20261203: {"ratio_in_yjit":98.25,"side_exits_total":null}
  YAML
  BLOCK = <<~YAML
    # Kept by the team.
    ---
    2026-12-01:
      ratio_in_yjit: 99.5 # a good day
      side_exits_total: 1_200
      note: café

    # After the upgrade.
    "2026-12-03":
      :ratio_in_yjit: "98.25"
      side_exits_total: n/a
    ...
  YAML
  EDITED = {
    "windows" => "\uFEFF#{CLEAN.gsub("\n", "\r\n\r\n")}", "block" => BLOCK,
    "powershell" => "\uFEFF#{BLOCK.gsub("\n", "\r\n")}".encode("UTF-16LE"),
    "unsorted" => CLEAN.lines.reverse.join.chomp, "indented" => CLEAN.gsub(/^/, "  "),
    "dumped" => YAML.load(CLEAN).to_yaml, "json" => JSON.pretty_generate(YAML.load(CLEAN))
  }.freeze
  BROKEN = {
    "20261204: {\"a\": 1\n" => "3: did not find expected",
    "20261399: {}\n" => '3: "20261399" is not a date',
    "Dec 4: {}\n" => '3: "Dec 4" is not a date',
    "2026-12-01: {}\n" => "3: 20261201 is on line 1 too",
    "\n# caf\xE9\n" => "4: this is not UTF-8",
    "20261204:\n  ratio_in_yjit: 99,5\n" => "4: ratio_in_yjit is not a number",
    "<<<<<<< HEAD\n" => "3: ", "20261204: 5\n" => "3: a date must be followed"
  }.freeze

  def add(date, name: "shop", file: RECORDING)
    rbloupe("history add #{file} --dir h --name #{name} --date #{date}")
  end

  def store(text)
    FileUtils.mkdir_p(path("h/yjit-stats"))
    write(FILE, text)
  end

  def entries(name = "shop")
    rbloupe("history dashboard --dir h")
    JSON.parse(read("h/json/yjit-stats/#{name}.json"))["entries"].to_h { [_1["date"], _1] }
  end

  def metrics = entries.transform_values { _1["metrics"] }

  def test_rubys_yaml_reads_one_line_with_rubybenchs_keys_first_beside_the_report
    add("2026-12-25")
    entry = YAML.load_file(path(FILE)).fetch(20_261_225)

    assert_equal [RUBYBENCH, "3.4.8"], [entry.keys.first(15), entry["ruby"]]
    assert_equal [1, true], [read(FILE).lines.size, entry.size <= 46]
    assert_equal output_of("report #{RECORDING} -f exits --group-by none"),
                 read("h/exit-reports/20261225/shop_yjit.txt")
  end

  def test_a_fork_adds_its_own_counts_and_ratios_are_worked_out_again
    add(20_261_225)
    entry = metrics.values.first
    parent, fork = JSON.parse(output_of("report #{RECORDING} -f json"))["processes"]
    sum = ->(key) { parent["stats"].fetch(key) + fork["stats_change"].fetch(key) }
    retired = sum["yjit_insns_count"] - sum["side_exit_count"]

    assert_equal %w[compiled_block_count side_exit_count].map(&sum),
                 entry.values_at("compiled_block_count", "side_exits_total")
    assert_in_delta 100.0 * retired / (retired + sum["vm_insns_count"]), entry["ratio_in_yjit"],
                    1e-4
  end

  def test_zjit_has_its_own_folder_and_a_lower_bound_is_no_total
    add(20_261_225, file: "#{CASES}/ruby-4.0-zjit/recording.rbl")
    add(20_261_225, name: "rails", file: "#{CASES}/rails/recording.rbl")
    rails = YAML.load_file(path("h/yjit-stats/rails.yml")).values.first

    assert_includes YAML.load_file(path("h/zjit-stats/shop.yml")).values.first, "failed_iseq_count"
    assert_path_exists path("h/exit-reports/20261225/shop_zjit.txt")
    assert_nil rails.fetch("side_exits_total")
    assert_operator rails["processes"], :>, 1
  end

  def test_entries_stay_sorted_and_a_date_is_replaced
    store(CLEAN)
    [20_261_204, 20_261_202, 20_261_130].each { add(_1) }

    assert_includes add(20_261_203).last, "Replaced 20261203"
    assert_equal [20_261_130, *20_261_201..20_261_204], YAML.load_file(path(FILE)).keys
    assert_equal "3.4.8", metrics.dig(20_261_203, "ruby")
  end

  def test_a_replaced_entry_keeps_its_owners_keys_as_ruby_reads_them
    store("20261201:\n  ratio_in_yjit: 1\n  note: café\n  deployed: no\n")
    add(20_261_201, file: "#{CASES}/rails/recording.rbl")
    entry = YAML.load_file(path(FILE)).fetch(20_261_201)

    assert_equal ["café", false], entry.values_at("note", "deployed")
    assert_predicate entry["ratio_in_yjit"], :nan?
  end

  def test_a_replaced_entry_keeps_every_digit_of_an_id
    ids = { "a" => "0012345", "b" => "123e45", "c" => "12345678901234567890" }
    store("20261201:\n#{ids.map { |key, id| "  #{key}: #{id}\n" }.join}")
    add(20_261_201)

    assert_equal ids, YAML.load_file(path(FILE)).fetch(20_261_201).slice(*ids.keys)
  end

  def test_keys_beside_the_dates_and_merges_read_as_in_ruby_and_comments_keep_their_place
    text = "owner: me\nusual: &u {samples: 1, cpu_s: 2}\n20261201:\n  <<: *u\n  cpu_s: 3\n  # why\n"
    store(text)
    [20_261_203, 20_261_202].each { add(_1) }

    assert_equal YAML.load(text, aliases: true).fetch(20_261_201), metrics.fetch(20_261_201)
    assert_equal text, read(FILE)[0, text.size]
  end

  EDITED.each do |way, text|
    define_method("test_a_store_saved_as_#{way}_reads_the_same_and_loses_nothing") do
      store(text)

      assert_equal YAML.load(CLEAN), metrics
      [20_261_202, 20_261_204].each { add(_1) }
      kept = read(FILE).force_encoding("UTF-8").gsub(/"?2026120[24]"?: (\{([^{}]|\g<1>)*\})/, "")

      assert_equal YAML.load(CLEAN), metrics.slice(20_261_201, 20_261_203)
      assert_equal 4, metrics.size
      assert_equal(*[text.encode("UTF-8"), kept].map { _1.delete("\uFEFF,").split })
    end
  end

  def test_a_broken_store_gives_its_line_and_is_left_as_it_is
    BROKEN.each do |more, message|
      store(CLEAN + more)

      ["add #{RECORDING} --name shop", "check", "dashboard", "prune"].each do |action|
        assert_refused "history #{action} --dir h", 1, "#{FILE}:#{message}"
      end
      assert_equal [(CLEAN + more).b, %w[yjit-stats]], [read(FILE), Dir.children(path("h"))]
    end
  end

  def test_a_name_or_a_link_cannot_lead_out_of_the_folder
    ["../x", "a/b", ".git", "a\\b", "a\e", "x" * 129].each do |name|
      assert_refused "history add #{RECORDING} --dir h --name #{name}", 2, "name"
    end
    FileUtils.mkdir([path("h"), path("outside")])
    File.symlink(path("outside"), path("h/exit-reports"))

    assert_refused "history add #{RECORDING} --dir h --name shop", 1, "follows no link"
    assert_empty Dir.children(path("outside"))
  end

  def test_adds_at_the_same_time_all_land
    (1..12).map { |day| Thread.new { add(20_261_200 + day) } }.each(&:join)

    assert_equal (20_261_201..20_261_212).to_a, YAML.load_file(path(FILE)).keys
  end

  def test_pruned_reports_keep_their_links_or_lose_them
    [20_200_130, 20_200_201, 20_200_202, 20_200_203].each { add(_1) }
    report = read("h/exit-reports/20200201/shop_yjit.txt")
    write("h/exit-reports/20200201/notes.txt", "mine")
    2.times { rbloupe("history prune --dir h") }
    archive = "exit-reports/archive/202002/shop_yjit.txt.gz"

    assert_equal ["exit-reports/archive/202001/shop_yjit.txt.gz", archive, archive,
                  "exit-reports/20200203/shop_yjit.txt"], entries.values.map { _1["report"] }
    assert_equal "==> 20200201 <==\n#{report}==> 20200202 <==\n#{report}",
                 Zlib.gunzip(read("h/#{archive}"))
    days = (Time.now.utc.to_date - Date.new(2020, 2, 2)).to_i
    rbloupe("history prune --dir h --drop --keep #{days}")
    links = JSON.parse(read("h/json/yjit-stats/shop.json"))["entries"].map { _1["report"] }

    assert_equal [nil, nil, archive], links.first(3)
    assert_equal "mine", read("h/exit-reports/20200201/notes.txt")
  end

  def git(*words) = IO.popen(["git", "-C", @folder, *words], err: %i[child out], &:read)

  def test_sync_commits_only_the_folder_and_pushes
    add(20_261_225)

    assert_refused "history sync --dir h", 1, "not in a git repository"
    start_repository
    [%w[init -q --bare remote], %w[remote add origin remote], %w[add a.jsonl]].each { git(*_1) }
    rbloupe("history sync --dir h --push -m stats")

    assert_equal %W[stats h/exit-reports/20261225/shop_yjit.txt #{FILE}],
                 git("-C", "remote", "log", "--format=%s", "--name-only", "main").split
    assert_includes rbloupe("history sync --dir h --push").last, "nothing to commit"
  end

  def start_repository
    [%w[init -q -b main], %w[config user.name test],
     %w[config user.email test@example.com]].each { git(*_1) }
  end

  def test_sync_commits_neither_a_folder_that_is_no_history_nor_a_broken_one
    start_repository
    store("<<<<<<< HEAD\n")

    assert_refused "history sync", 1, "has no history"
    assert_refused "history sync --dir h", 1, "#{FILE}:1: "
    assert_empty git("ls-files")
  end

  def test_sync_leaves_a_conflict_unsolved
    start_repository
    store(CLEAN)
    %w[base main other].each do |branch|
      git("checkout", "-q", "-b", branch, "base") if branch == "other"
      write("h/notes.txt", branch)
      rbloupe("history sync --dir h")
      git("branch", "base") if branch == "base"
    end
    git("rebase", "main")

    assert_refused "history sync --dir h", 1, "conflicts that are not solved"
    assert_equal "UU h/notes.txt\n", git("status", "--short", "h")
  end

  def test_a_git_hook_can_use_the_history_that_is_being_synced
    start_repository
    store(CLEAN)
    FileUtils.mkdir_p(path(".git/hooks"))
    File.write(path(".git/hooks/pre-commit"),
               "#!/bin/sh\ntimeout 5 #{PROGRAM} history check --dir h\n", perm: 0o755)

    assert_match(/not checked.*Committed/m, rbloupe("history sync --dir h").last)
  end

  def test_wrong_usage_says_what_is_wrong
    assert_refused "history chek", 2, "Did you mean `rbloupe history check`?"
    assert_refused "history add a.jsonl", 2, "--name NAME"
    assert_refused "history add a.jsonl --name a --dir h", 1, "had its JIT on"
    assert_refused "history add a.jsonl --name a --date 12/01/2026", 2, "is not a date"
    assert_refused "history prune --drop --name a", 2, "--name is for history add and check"
    assert_refused "history check --threshold exit=5", 2, "Did you mean exits?"
    assert_refused "history check", 1, "has no history"
    assert_refused "record --full-stats", 2, "a command that rbloupe starts"
    assert_refused "record --history h", 2, "go together"
    assert_refused "record --revision a", 2, "need --history"
    assert_refused "history check --revision a", 2, "--revision is for history add"
    assert_refused "history add a.jsonl --name a --revision \e", 2, "must be printable"
  end
end
