# frozen_string_literal: true

require "socket"
require_relative "../support/recompiling"

# What a recording can and cannot do to the machine that compiles it again.
class SandboxTest < RecompilingTest
  NOBODY = %w[setpriv --reuid 65534 --regid 65534 --clear-groups].freeze

  def setup
    super
    @server = TCPServer.new("127.0.0.1", 0)
    File.chmod(0o777, dir)
  end

  def teardown
    @server&.close
    super
  end

  def test_a_method_that_writes_connects_and_loops_is_compiled_and_never_run
    recording = keep(<<~RUBY, filter: "Object#harm", status: 1)
      require "socket"
      def harm(turn)
        File.write("#{dir}/written", "x")
        TCPSocket.new("127.0.0.1", #{port}).close
        nil while ($turn = turn) == 40
      end
      Thread.new { sleep 0.01 until $turn == 40; sleep 0.05; exit!(1) }
      41.times { harm(_1) }
    RUBY
    assert_equal [41, true], [connections, File.delete("#{dir}/written") == 1]
    replayed = again(recording.path, "--compare")

    assert_equal [0, "matches"], [replayed.status, replayed.verdict("Object#harm")]
    assert_equal [0, false], [connections, File.exist?("#{dir}/written")]
  end

  # An option can have Ruby run any code, as a recording that took over the VM could.
  { "root" => [], "a user" => NOBODY }.each do |who, launcher|
    define_method("test_code_in_the_sandbox_reaches_nothing_when_run_by_#{who}") do
      secret = script("a secret", "secret")
      attempts = {
        "File.write('#{dir}/written', 'x')" => "ENOENT", "File.read('#{secret}')" => "ENOENT",
        "File.write('/usr/lib/written', 'x')" => "EROFS", "File.write('/written', 'x')" => "EROFS",
        "File.write(RbConfig.ruby, 'x')" => "E(ROFS|ACCES|TXTBSY)", "fork {}" => "EPERM",
        "TCPSocket.new('127.0.0.1', #{port})" => "(EPERM|ResolutionError)",
        "Process.kill(0, #{Process.pid})" => "ESRCH", "'x' * (5 << 30)" => "NoMemoryError",
        "File.write('/tmp/scratch', 'x' * (65 << 20))" => "ENOSPC",
        "File.write('/tmp/scratch', 'x')" => "1", "Process.uid" => "65534",
        "Process.getrlimit(:NPROC).max <= 4096" => "true",
        "File.read('/proc/self/status')[/CapPrm:.(.*)/, 1].hex" => "0", "ENV['PATH'].to_i" => "0"
      }
      tries = attempts.keys.map { "(begin; #{_1}; rescue Exception; $!.class; end)" }
      code = "require 'socket'; require 'rbconfig'; abort [#{tries.join(", ")}].join(' ')"
      answers = attempts.values.map { "([\\w:]*::)?#{_1}" }.join(" ")

      assert_match(/early, with status 1: #{answers}$/, run_code(code, launcher: launcher))
      assert_equal [0, false], [connections, File.exist?("#{dir}/written")]
    end
  end

  def test_an_endless_loop_is_stopped_and_leaves_no_process
    mark = "endless#{Process.pid}"
    said = run_code("$0 = '#{mark}'; trap(:TERM) {}; loop {}", options: %w[--time-limit 0.5s])

    assert_match(/Ruby was stopped at the time limit of 0\.5/, said)
    refute_includes Open3.capture3("cat", *Dir["/proc/[0-9]*/cmdline"]).first.b, mark
  end

  def test_without_a_sandbox_nothing_is_run
    said = run_code("warn 'it ran'", launcher: %w[setpriv --bounding-set -sys_admin])

    assert_match(/cannot make the sandbox.*\n  A recording is not run without it/, said)
    refute_includes said, "it ran"
  end

  private

  def port = @server.addr[1]

  def connections
    (0..).find { @server.accept_nonblock(exception: false) == :wait_readable }
  end

  def run_code(code, launcher: [], options: [])
    path = keep("def sum(a) = a + a; 40.times { sum(1) }", filter: "*#sum").path
    File.chmod(0o644, path)
    FileUtils.cp(RBLOUPE, program = File.join(dir, "rbloupe"))
    _, said, status = Open3.capture3(*launcher, program, "replay", "--recompile", "--ruby", ruby,
                                     path, *options, "--", "-e", code, chdir: dir)
    assert_equal 1, status.exitstatus, said
    said
  end
end
