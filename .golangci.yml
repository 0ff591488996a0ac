version: "2"

run:
  build-tags: [vm, soak, manual, authselect]

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - gosec
    - intrange
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes:
        - G103 # unsafe: ioctls take pointers
        - G115 # integer conversions: kernel and file formats are full of bounded ones
        - G304 # a file named by a variable: that is every file here
        - G404 # math/rand: cohorts and tests must repeat; secrets use crypto/rand
        - G602 # slice bounds: it cannot follow a length check
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests start programs, make files with loose modes and hold made-up passwords on purpose.
      - path: (^test/|_test\.go$)
        linters: [gosec]
        text: ^G(101|122|204|302|703)
      # cgo's own pointer checks.
      - path: ^test/
        linters: [gocritic]
        text: ^dupSubExpr
        source: C\.

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
