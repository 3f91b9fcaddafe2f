AllCops:
  NewCops: enable
  SuggestExtensions: false
  TargetRubyVersion: 3.1
  Exclude:
    - build/**/*
    - node_modules/**/*

Layout/LineLength:
  Max: 100

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

# Workloads also run on Ruby 2.5, which has neither shorthand.
Style/HashSyntax:
  EnforcedShorthandSyntax: never

Naming/BlockForwarding:
  EnforcedStyle: explicit

Style/Documentation:
  Enabled: false

# A test reads best from top to bottom, in one piece.
Metrics/AbcSize:
  Max: 35

Metrics/MethodLength:
  Max: 25

Metrics/ClassLength:
  Max: 250

Metrics/ModuleLength:
  Max: 250
