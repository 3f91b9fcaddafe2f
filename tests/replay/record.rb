# frozen_string_literal: true

# Records the standard cases, or those named, into build/replay/.
#
#   sudo tools/in-neutral-root.sh ruby tests/replay/record.rb [NAME...]
require "fileutils"
require "open3"
require_relative "../e2e/support/apps"

RBLOUPE = File.join(Rigs::CHECKOUT, "build/rbloupe")
FOLDER = File.join(Rigs::CHECKOUT, "build/replay")
PREFIX = "/opt/ruby"

# The Ruby, its flags, and rbloupe's.
SCRIPTS = {
  "ruby-2.5" => ["2.5.7", [], []],
  "ruby-2.6" => ["2.6.6", [], %w[--wall]],
  "ruby-2.7" => ["2.7.2", [], %w[--no-titles]],
  "ruby-3.1" => ["3.1.2", [], %w[--native]],
  "ruby-3.2" => ["3.2.2", [], []],
  "ruby-3.3" => ["3.3.6", %w[--yjit], %w[--exits exact]],
  "ruby-3.4" => ["3.4.8", %w[--yjit --yjit-stats=quiet], %w[--exits exact --wall]],
  "ruby-4.0" => ["4.0.6", %w[--yjit], %w[--budget 20]],
  "ruby-4.0-zjit" => ["4.0.6", %w[--zjit], %w[--exits exact]],
  "compiles" => ["3.4.8", %w[--yjit], %w[--exits off --compiles Cart#*]]
}.freeze

# Cases of the Rails shop: rbloupe's flags, and the loads that follow each other.
SHOPS = {
  "rails" => [[], [{ requests: 300, seconds: 60 }]],
  "endpoints" => [%w[--wall], [{ seconds: 4, planted: true }, { seconds: 2, only: :report }]],
  "allocations" => [%w[--allocations --exits off --budget 0.3], [{ seconds: 2 }]],
  "waits" => [%w[--wall --slow 200ms --rate 49 --exits off],
              [{ seconds: 3, clients: 4, only: %i[slow_upstream hog shipping_quote] }]]
}.freeze

def record(name)
  [RBLOUPE, "record", "--silent", "--raw-file", File.join(FOLDER, "#{name}.rbl"),
   "--format", "json", "-o", File::NULL]
end

def record_script(name, ruby, flags, options)
  FileUtils.cp_r(Rubies.prefix(ruby), PREFIX)
  system(*record(name), *options, "--", "#{PREFIX}/bin/ruby", "--disable-gems", *flags,
         Rigs.workload("checkout.rb"), exception: true)
  FileUtils.rm_r(PREFIX)
end

def record_shop(name, options, loads)
  Apps.rails do |shop|
    shop.load(requests: 500, seconds: 60)
    Open3.popen3(*record(name), *options, "--pid", shop.pid.to_s) do |_, _, messages, waiter|
      warn messages.gets
      loads.each { shop.load(**_1) }
    ensure
      Process.kill("INT", waiter.pid)
      warn messages.read
    end
  end
end

abort "Run it under tools/in-neutral-root.sh." unless Rigs::CACHE == "/opt/rigs"
FileUtils.mkdir_p(FOLDER)
(ARGV.empty? ? [*SCRIPTS.keys, *SHOPS.keys] : ARGV).each do |name|
  SHOPS.key?(name) ? record_shop(name, *SHOPS[name]) : record_script(name, *SCRIPTS.fetch(name))
end
# The checkout's owner can then add them without sudo.
FileUtils.chown_R(File.stat(Rigs::CHECKOUT).uid, File.stat(Rigs::CHECKOUT).gid, FOLDER)
