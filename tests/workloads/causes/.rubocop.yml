inherit_from: ../stacks/.rubocop.yml

# The splat makes the VM call `===` from C.
Lint/RedundantSplatExpansion:
  Enabled: false
