# frozen_string_literal: true

require "open3"
require "shellwords"
require_relative "rigs"

# A shell on a terminal, in a tmux server of the test's own.
class Tmux
  PROMPT = "ready>"

  def initialize(folder, width: 100, height: 24)
    @socket = File.join(folder, "tmux.socket")
    run("new-session", "-d", "-x", width, "-y", height, "-c", folder,
        "env LC_ALL=C.UTF-8 HISTFILE= PS1='#{PROMPT} ' bash --norc")
    wait_for_prompt
  end

  def close = run("kill-server")

  def press(*keys) = run("send-keys", *keys)

  def type(line)
    run("send-keys", "-l", line)
    press("Enter")
  end

  def resize(width, height) = run("resize-window", "-x", width, "-y", height)

  def screen(*options) = run("capture-pane", "-p", *options)

  # One of tmux's variables, such as "alternate_on".
  def variable(name) = run("display-message", "-p", "\#{#{name}}").chomp

  # Gives the screen once it matches.
  def wait_for(pattern)
    Rigs.wait_for(pattern.inspect, seconds: 30) { screen.then { _1 if _1.match?(pattern) } }
  rescue RuntimeError => e
    raise "#{e.message} on:\n#{screen}"
  end

  def wait_for_prompt = wait_for(/^#{PROMPT}\s*\z/o)

  private

  def run(*words)
    output, status = Open3.capture2e("tmux", "-u", "-f", File::NULL, "-S", @socket,
                                     *words.map(&:to_s))
    raise "tmux #{words.first}: #{output}" unless status.success?

    output.force_encoding(Encoding::UTF_8)
  end
end
