# Hooks for pre-commit. Both run the pkg that is on PATH.
- id: pkg-fmt
  name: pkg fmt
  description: Format YAML, keeping comments and ytt annotations.
  entry: pkg fmt
  language: system
  files: \.ya?ml$
- id: pkg-lint
  name: pkg lint
  description: Check the packages that `args` names, or the one at the repository's root.
  entry: pkg lint
  language: system
  pass_filenames: false
