# frozen_string_literal: true

# What --compiles costs RuboCop, and how its records add up beside the VM's own counters.
#
#   compiles.rb [PAIRS]
require "json"
require "open3"
require "tmpdir"
require_relative "../../tests/e2e/support/apps"

RBLOUPE = File.join(Rigs::CHECKOUT, "build/rbloupe")
CPU_AT_EXIT = "at_exit { $stderr.puts Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) }"

# The process's report, with its CPU time and the recording's size.
def run(folder, *options)
  File.write(hook = File.join(folder, "cpu.rb"), CPU_AT_EXIT)
  _, said, = Open3.capture3(RBLOUPE, "record", "--exits", "off", *options, "--silent", "--raw-file",
                            "#{folder}/bench.rbl", "-o", "#{folder}/bench.json",
                            "--", *Apps.rubocop(flags: ["-r", hook]))
  JSON.parse(File.read("#{folder}/bench.json"))["processes"].first
      .merge("cpu_s" => Float(said.lines.last), "bytes" => File.size("#{folder}/bench.rbl"))
end

Dir.mktmpdir do |folder|
  Integer(ARGV.fetch(0, 3)).times do
    plain = run(folder)
    traced = run(folder, "--compiles", "*")
    records = traced.dig("compiles", "records")
    puts "#{records.size} compilations, #{traced["bytes"] / records.size} bytes each; " \
         "CPU #{plain["cpu_s"].round(2)} s without and #{traced["cpu_s"].round(2)} s with"
    %w[compiled_iseq_count compiled_block_count compile_time_ns].each do |name|
      puts "  #{name}: records #{records.sum { _1["counters"].fetch(name, 0) }}, " \
           "VM #{traced.dig("stats", name)}, VM without #{plain.dig("stats", name)}"
    end
    puts "  time_ns: records #{records.sum { _1["time_ns"] }}"
  end
end
