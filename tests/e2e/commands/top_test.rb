# frozen_string_literal: true

require_relative "../support/tmux"
require_relative "../support/tracing"

# `top`, and the progress line of `record`, on a real terminal and off one.
class TopTest < TracingTest
  WORKLOAD = <<~'RUBY'
    $0 = "shop\e[2J\n日本\xFF"
    class Cart
      def total(price) = price + price
    end
    cart = Cart.new
    puts "started"
    $stdout.flush
    loop do
      300_000.times { cart.total(1) }
      cart.total((2**62) - 1)
      sleep 0.005
    end
  RUBY
  TITLE = Regexp.escape('shop\x1B[2J\n日本\xFF')
  KEYS = /^q quit/

  def teardown
    @terminal&.close
    super
  end

  def test_a_process_is_listed_opened_and_resized
    open_top("--exits exact")
    terminal.wait_for(/^ *#{shop} +[\d.]+% +\d+% +\d+% +\S+ +[\d.]+ MiB +3\.\d\.\d yjit +#{TITLE}$/)
    terminal.press("s")
    terminal.wait_for(/\*JIT/)
    terminal.press("Enter")
    terminal.wait_for(/% +Cart#total +\S*script\.rb:3$/)
    terminal.wait_for(/\d +[\d.]+% +opt_plus +Cart#total +\S*script\.rb:3$/)
    terminal.resize(1, 1)
    { [2, 2] => /\Arb\n.{0,2}\n\z/, [12, 4] => /\Arbloupe top:\n.*^q quit  Esc\n\z/m,
      [140, 40] => /\Arbloupe top.*opt_plus.*^q quit[^\n]*\n\z/m }.each do |size, pattern|
      terminal.resize(*size)
      terminal.wait_for(pattern)
    end
    terminal.press("Escape")
    terminal.wait_for(/Enter open/)
    terminal.press("q")
    assert_restored 0
  end

  def test_every_way_out_restores_the_terminal
    [-> { terminal.press("C-c") }, -> { terminal.press("C-\\") },
     -> { Process.kill("TERM", top_pid) }, -> { Process.kill("KILL", shop) }].each do |ending|
      open_top
      ending.call
      assert_restored 0
    end
  end

  def test_an_error_is_readable_afterwards
    terminal.type("stty -g > before; #{RBLOUPE} top -- sleep 0.2")

    assert_includes terminal.wait_for(/^rbloupe: /), "sleep started no Ruby process"
    assert_restored 1
  end

  def test_ctrl_z_takes_the_probes_out_and_gives_the_terminal_back
    open_top("--budget 100")
    pid = top_pid
    terminal.wait_for(/% +[~>=]*[1-9][\d,.]* +[\d.]+ MiB +3\.\d\.\d yjit/)
    armed = breakpoints
    terminal.press("C-z")
    terminal.wait_for(/Stopped/)
    assert_restored 128 + Signal.list["STOP"]
    assert_operator breakpoints, :<, armed
    terminal.type("bg")
    Rigs.wait_for("the probes to return") { breakpoints >= armed }
    assert_restored 0
    refute_match(/^State:\s+T/, File.read("/proc/#{pid}/status"))
    terminal.type("fg")
    terminal.wait_for(KEYS)
    terminal.press("q")
    assert_restored 0
  end

  def test_messages_and_a_commands_output_wait_for_the_screen
    command = script(<<~SHELL, "command.sh")
      #{any_ruby} -e 'puts "its " + "output"; $stdout.flush; sleep' &
      echo $! > left.pid
    SHELL
    terminal.type("stty -g > before; #{RBLOUPE} top -- sh #{command}")
    screen = terminal.wait_for(/ off .*^The command has ended[^\n]*\nq quit/m)

    refute_includes screen, "its output"
    Process.kill("KILL", Integer(File.read(File.join(dir, "left.pid"))))
    terminal.wait_for(/^The command has ended.*^its output$/m)
    assert_restored 0
  end

  def test_a_pipe_gets_plain_frames
    output, errors, status = rbloupe("top", "--pid", shop, "-n", 2)
    frames = output.force_encoding(Encoding::UTF_8).split("\n\n")

    assert_predicate status, :success?, errors
    assert_equal 2, frames.size
    assert_match(/\Arbloupe top: 1 process.*\n.*PID.*\n *#{shop} .*#{TITLE}\n\z/, frames.last)
    refute_includes output, "\e"
  end

  def test_jobs_are_listed_below_the_processes_and_inside_their_own
    jobs = start(any_ruby, Rigs.workload("two_jobs.rb")).tap(&:hear)
    rows = /ENDPOINT\n *\d+% +[\d.]+% .* InvoiceJob \(job\)\n.* MailJob \(job\)$/
    terminal.type("#{RBLOUPE} top --pid #{jobs.pid} --rate 500")

    assert_match(/TITLE$/, terminal.wait_for(rows))
    terminal.press("Enter")

    assert_match(/^pid #{jobs.pid} /, terminal.wait_for(/#{rows}\n\n.*SELF/))
  end

  def test_record_shows_progress_and_erases_it
    terminal.type("#{RBLOUPE} record --pid #{shop} -o a.svg")
    screen = terminal.wait_for(/^2 s, 1 process, \d+ samples?, \d+ exits? seen$/)

    assert_equal 1, screen.scan(/ seen$/).size
    terminal.press("C-c")
    refute_includes terminal.wait_for(/^Wrote the flamegraph/), " seen"
  end

  def test_record_shows_none_when_silent_piped_or_beside_a_command
    record = "#{RBLOUPE} record -o /dev/null -f json --raw-file /dev/null"
    lines = ["--pid #{shop} -d 3.2", "--pid #{shop} -d 3.2 --silent", "--pid #{shop} -d 3.2 | cat",
             "--pid #{shop} -d 3.2 2>&1 | cat", "-- #{any_ruby} -e 'sleep 3.2'"]
    outputs = lines.map { |line| Thread.new { on_a_terminal("#{record} #{line}") } }.map(&:value)

    outputs.each { assert_match(/^Recording/, _1) }
    assert_equal([true, false, false, false, false], outputs.map { _1.include?("1 process, ") })
  end

  private

  def terminal = @terminal ||= Tmux.new(dir)

  def shop = @shop ||= start(any_ruby, "--yjit", script(WORKLOAD)).tap(&:hear).pid

  def open_top(options = "")
    terminal.type("clear; stty -g > before; #{RBLOUPE} top --pid #{shop} #{options}")
    terminal.wait_for(KEYS)
    assert_equal "1", terminal.variable("alternate_on")
  end

  # Every byte that a shell command writes there.
  def on_a_terminal(line)
    Open3.capture2({ "TERM" => "xterm" }, "script", "-qc", line, File::NULL).first
  end

  def top_pid
    shell = terminal.variable("pane_pid")
    Integer(`ps -o pid= --ppid #{shell}`)
  end

  # How many bytes of the VM's machine code are 0xCC in the workload. Each probe makes one more.
  def breakpoints
    range = File.foreach("/proc/#{shop}/maps").grep(%r{ r-xp .*/(lib)?ruby[^/]*$})
                .map { |line| line.split.first.split("-").map(&:hex) }.max_by { |a, z| z - a }
    File.open("/proc/#{shop}/mem") { _1.pread(range.last - range.first, range.first) }
        .count("\xCC".b)
  end

  def assert_restored(status)
    terminal.wait_for_prompt
    terminal.type("s=$?; clear; stty -g > after; echo \"status $s\"")

    assert_match(/^status #{status}$/, terminal.wait_for(/\Astatus \d+\n#{Tmux::PROMPT}\s*\z/o))
    assert_equal(%w[0 1], %w[alternate_on cursor_flag].map { terminal.variable(_1) })
    before, after = %w[before after].map { File.join(dir, _1) }
    assert_equal File.read(before), File.read(after)
  end
end
