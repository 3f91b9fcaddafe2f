# frozen_string_literal: true

# Tells rbloupe what this Ruby is, and which files it needs in a sandbox.
require "json"

fiddle = begin
  require "fiddle"
  true
rescue LoadError
  false
end
executable = File.realpath("/proc/self/exe")
mapped = File.readlines("/proc/self/maps", chomp: true).filter_map { |line| line[%r{/.*\.so.*}] }
gems = Gem.loaded_specs.values.map(&:base_dir).push(Gem.default_dir).uniq
folders = [*mapped.map { |path| File.dirname(path) }, *gems,
           *RbConfig::CONFIG.values_at("libdir", "rubylibprefix", "rubyarchdir")]
puts JSON.generate(version: RUBY_VERSION, executable: executable, fiddle: fiddle,
                   yjit: RubyVM.const_defined?(:YJIT), zjit: RubyVM.const_defined?(:ZJIT),
                   gem_path: gems.join(":"), paths: [executable, *folders.uniq.sort])
