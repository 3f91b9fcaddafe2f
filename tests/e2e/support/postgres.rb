# frozen_string_literal: true

require "etc"
require "tmpdir"
require_relative "rigs"

# A PostgreSQL server that listens only on a socket in a folder of its own.
module Postgres
  class << self
    # Yields the URL of an empty database. Unless it `preempts`, it lets a client on its CPU run on,
    # so that each query is waited for.
    def running(preempts: true)
      Dir.mktmpdir("rbloupe-postgres") do |folder|
        File.chown(nobody.uid, nobody.gid, folder)
        Process.wait(start(folder, "initdb", "--no-sync", "--auth=trust", "--username=shop"))
        server = start(folder, "postgres", "-F", "-k", folder, "-h", "")
        system("chrt", "--batch", "--pid", "0", server.to_s, exception: true) unless preempts
        Rigs.wait_for("PostgreSQL") { File.read("#{folder}/log").include?("ready to accept") }
        yield "postgresql:///postgres?user=shop&host=#{folder}"
      ensure
        Process.kill("QUIT", server) && Process.wait(server) if server
      end
    end

    private

    # It refuses to run as root.
    def nobody = Etc.getpwnam("nobody")

    def start(folder, program, *options)
      Process.spawn(File.join(Rigs.folder("postgres"), "usr/lib/postgresql/15/bin", program),
                    "-D", "#{folder}/data", *options,
                    uid: nobody.uid, gid: nobody.gid, chdir: folder, %i[out err] => "#{folder}/log")
    end
  end
end
