# frozen_string_literal: true

# Has RDoc write the HTML manual of some of Ruby's standard library, which takes a few seconds.
require "rbconfig"
require "rdoc/rdoc"
require "tmpdir"

Dir.mktmpdir do |folder|
  Dir.chdir(RbConfig::CONFIG.fetch("rubylibdir")) do
    RDoc::RDoc.new.document(["--quiet", "--output", "#{folder}/manual", "net", "uri", "optparse.rb",
                             "fileutils.rb"])
  end
  puts "RDoc wrote #{Dir["#{folder}/manual/**/*.html"].size} pages."
end
