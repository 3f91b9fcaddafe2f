inherit_from: ../../../.rubocop.yml

# These workloads make unusual frames on purpose, and also run on Ruby 2.5.
Lint/UnreachableLoop:
  Enabled: false

Lint/UselessTimes:
  Enabled: false

Style/DocumentDynamicEvalDefinition:
  Enabled: false

Style/EvalWithLocation:
  Enabled: false

Style/SingleLineMethods:
  Enabled: false

Security/Eval:
  Enabled: false
