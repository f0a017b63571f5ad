version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nilerr
    - revive
    - unconvert
  exclusions:
    presets:
      - std-error-handling
