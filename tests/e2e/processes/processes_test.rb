# frozen_string_literal: true

require_relative "../support/tracing"

# The ways in which processes start, change and end.
class ProcessesTest < TracingTest
  WORKER = Rigs.workload("worker.rb")
  FAST = %w[--rate 999].freeze
  WORK = /\A(Worker\.)?work - #{Regexp.escape(WORKER)}/

  def run_ruby(code, *options) = record(FAST, *options, "--", any_ruby, "-r", WORKER, "-e", code)

  def assert_worked(result, samples = 20)
    assert_operator result.samples_in(WORK), :>, samples
    # A page is unreadable for the moment in which the kernel copies it after a fork.
    assert_operator result.samples_in(/\[unreadable\]/), :<=, 1 + (result.samples_in(WORK) / 100)
  end

  # A copy of Debian's Ruby, and the path of its library.
  def private_ruby
    library = File.join(dir, "libruby-3.1.so.3.1")
    FileUtils.cp("/usr/lib/x86_64-linux-gnu/libruby-3.1.so.3.1", library)
    [["env", "LD_LIBRARY_PATH=#{dir}", Rubies.path("debian12")], library]
  end

  def test_behind_a_shell_shim
    shim = script("#!/bin/sh\nroot=#{File.dirname(any_ruby)}\nexec \"$root/ruby\" \"$@\"\n", "shim")
    File.chmod(0o755, shim)

    assert_worked record(FAST, "--", shim, "-r", WORKER, "-e", "Worker.work(0.5)")
  end

  def test_a_ruby_that_executes_another_becomes_a_new_process
    words = [Rubies.path("debian12"), "-r", WORKER, "-e", "Worker.work(0.5)"]
    result = run_ruby("Worker.work; exec(*#{words.inspect})")
    first, second = result.processes

    assert_equal [first["pid"], "3.1.2"], second.values_at("pid", "ruby")
    assert_operator [first["samples"], second["samples"]].min, :>, 20
    assert_worked result
  end

  def test_a_daemon_is_followed_after_the_command_ends
    assert_worked run_ruby("Process.daemon(true); Worker.work")
  end

  def test_the_last_title_is_kept_unless_titles_are_dropped
    code = "$0 = 'first'; Worker.work(0.05); $0 = 'queue: ' + 'x' * 200"

    assert_equal "queue: #{"x" * 200}", run_ruby(code).process["title"]
    rbloupe("convert", run_ruby(code, "--no-titles").path, text = File.join(dir, "text.jsonl"))

    refute_match(/queue|first"/, File.read(text))
  end

  def test_programs_that_ruby_runs_leave_no_trace
    result = record(FAST, "--", any_ruby, "-e", "20.times { system('sleep', '0.0' + '123') }")
    rbloupe("convert", result.path, text = File.join(dir, "text.jsonl"))

    refute_match(/0\.0123/, File.read(text))
    assert_operator result.processes.size, :<=, 5
  end

  def test_forks_that_live_100_ms_are_named
    job = "$0 = \"job \#{job}\"; Worker.work(0.1)"
    result = run_ruby("10.times { |job| Process.wait(fork { #{job} }) }")
    jobs = result.processes.drop(1)

    assert_equal((0..9).map { "job #{_1}" }, jobs.map { _1["title"] })
    assert_operator jobs.map { _1["samples"] }.min, :>, 10
    assert_operator result.samples_in(/\AInteger#to_s \[c function\]/), :>, 20
    assert_worked result, 200
  end

  def test_a_library_that_is_deleted_or_replaced_is_still_read
    ruby, library = private_ruby
    worker = start_worker(*ruby)
    File.delete(library)

    assert_worked recording(FAST, "-p", worker.pid) { work(worker) }
    FileUtils.cp(any_ruby, library)
    result = recording(FAST, "-p", worker.pid) { work(worker) }

    assert_equal "3.1.2", result.process["ruby"]
    assert_worked result
  end

  def test_in_a_chroot
    worker = start_worker(*Rubies.command("debian13"))

    assert_worked recording(FAST, "-p", worker.pid) { work(worker) }
  end

  def embedder
    source = script(<<~C, "host.c")
      #include <dlfcn.h>
      #include <stdio.h>
      int main(int count, char **words) {
        getchar();
        void *vm = dlopen("libruby-3.1.so.3.1", RTLD_NOW | RTLD_GLOBAL), *stack;
        ((void (*)(void *))dlsym(vm, "ruby_init_stack"))(&stack);
        ((void (*)(void))dlsym(vm, "ruby_init"))();
        void *node = ((void *(*)(int, char **))dlsym(vm, "ruby_options"))(count, words);
        return ((int (*)(void *))dlsym(vm, "ruby_run_node"))(node);
      }
    C
    File.join(dir, "mailer").tap { system("cc", "-o", _1, source, exception: true) }
  end

  def test_embedded_in_a_program_of_another_name
    assert_worked record(FAST, "--", embedder, "-r", WORKER, "-e", "Worker.work(0.5)")
  end

  def test_loaded_by_a_program_that_has_long_been_running
    host = start(embedder, WORKER)
    found = recording(FAST, "--subprocesses", "--pid", host.pid) do |tracer|
      host.input.print "\n"
      host.hear
      wait_until_attached(tracer, host.pid)
      work(host)
    end

    assert_worked found
  end

  # In a pid namespace of their own, which rbloupe is in too, the next pid can be chosen.
  def test_a_reused_pid_is_a_new_process_and_rbloupe_can_run_inside_the_namespace
    jobs = script(<<~SHELL, "jobs.sh")
      reuse() { while [ -e /proc/500 ]; do :; done; echo 499 >/proc/sys/kernel/ns_last_pid; "$@"; }
      reuse #{any_ruby} -r #{WORKER} -e 'Worker.work(0.3)'
      reuse sh -c 'i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done'
      reuse #{Rubies.path("debian12")} -r #{WORKER} -e 'Worker.work(0.3)'
    SHELL
    path = File.join(dir, "inside.rbl")
    system("unshare", "--pid", "--fork", "--mount-proc", RBLOUPE, "record", *FAST, "--silent",
           "--raw-file", path, "--", "sh", jobs, err: File::NULL, exception: true)
    result = Recording.new(path)

    assert_equal([500, 500], result.processes.map { _1["pid"] })
    assert_equal 2, result.processes.uniq { _1["ruby"] }.size
    assert_worked result, 100
  end

  def test_rbloupe_can_run_in_a_container_with_the_hosts_pids
    worker = start_worker
    isolated = ["unshare", "--mount", "--net", "--uts", "--ipc", "--cgroup", "sh", "-c",
                "mount -t tmpfs none #{File.dirname(any_ruby, 2)} && exec \"$@\"", "sh"]

    assert_worked recording(FAST, "-p", worker.pid, through: isolated) { work(worker) }
  end
end
