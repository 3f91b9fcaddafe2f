inherit_from: ../stacks/.rubocop.yml

# The splat makes the VM call `===` from C.
Lint/RedundantSplatExpansion:
  Enabled: false

# How a line of programs.rb is spelt decides whether it exits.
Lint/DuplicateBranch:
  Enabled: false
Lint/FlipFlop:
  Enabled: false
Lint/RedundantStringCoercion:
  Enabled: false
Lint/ShadowedArgument:
  Enabled: false
Style/CaseEquality:
  Enabled: false
Style/IdenticalConditionalBranches:
  Enabled: false
Style/InverseMethods:
  Enabled: false
Style/NilComparison:
  Enabled: false
Style/NumericPredicate:
  Enabled: false
Style/RedundantFreeze:
  Enabled: false
Style/Semicolon:
  Enabled: false
Style/YodaCondition:
  Enabled: false
