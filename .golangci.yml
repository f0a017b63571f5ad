version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nilerr
    - revive
    - unconvert
  settings:
    depguard:
      rules:
        # Layers: data flows one way, so a package imports only its own layer and those below.
        leaves:
          list-mode: lax
          files:
            - "**/internal/{credential,diag,kube,limit,lockfile,manifest,parallel,source,spec,workload}/**"
            - "!$test"
          allow:
            - platen.dev/platen/internal/credential
            - platen.dev/platen/internal/diag
            - platen.dev/platen/internal/kube
            - platen.dev/platen/internal/limit
            - platen.dev/platen/internal/lockfile
            - platen.dev/platen/internal/manifest
            - platen.dev/platen/internal/parallel
            - platen.dev/platen/internal/source
            - platen.dev/platen/internal/spec
            - platen.dev/platen/internal/workload
          deny:
            - {pkg: platen.dev/platen/internal/, desc: a leaf imports only leaves}
        steps:
          list-mode: lax
          files:
            - "**/internal/{charts,check,fetch,flux,gitrepo,helm,kustomize,load,registry,releases,repair,substitute,tree}/**"
            - "!$test"
          deny:
            - {pkg: platen.dev/platen/internal/render, desc: a step does not know the pipeline}
        pipeline:
          list-mode: lax
          files:
            - "**/internal/{charts,check,fetch,flux,gitrepo,helm,kustomize,load,registry,releases,render,repair,substitute,tree}/**"
            - "!$test"
          deny:
            - {pkg: platen.dev/platen/internal/adopt, desc: a render does not know its users}
            - {pkg: platen.dev/platen/internal/edit, desc: a render does not know its users}
            - {pkg: platen.dev/platen/internal/inventory, desc: a render does not know its users}
            - {pkg: platen.dev/platen/internal/live, desc: a render does not know its users}
            - {pkg: platen.dev/platen/internal/promote, desc: a render does not know its users}
            - {pkg: platen.dev/platen/internal/publish, desc: a render does not know its users}
            - {pkg: platen.dev/platen/internal/review, desc: a render does not know its users}
            - {pkg: platen.dev/platen/internal/scaffold, desc: a render does not know its users}
        commands:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!**/internal/cli/**"
            - "!$test"
          deny:
            - {pkg: platen.dev/platen/internal/cli, desc: only main imports the command line}
            - {pkg: github.com/spf13/cobra, desc: flags belong in cli}
            - {pkg: github.com/spf13/pflag, desc: flags belong in cli}
        test-helpers:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/test/**"
            - "!$test"
          deny:
            - {pkg: platen.dev/platen/internal/charts/chartstest, desc: only tests import this}
            - {pkg: platen.dev/platen/internal/test/, desc: only tests import this}
        # Library homes: an upgrade of a big library touches only these packages.
        cue:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/{load,test}/**"
            - "!$test"
          deny:
            - {pkg: cuelang.org/go, desc: use it through load}
        helm:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/{charts,helm,test}/**"
            - "!$test"
          deny:
            - {pkg: helm.sh/helm, desc: use it through charts or helm}
        kustomize:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/{kustomize,test}/**"
            - "!$test"
          deny:
            - {pkg: sigs.k8s.io/kustomize, desc: use it through kustomize}
        go-git:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/{gitrepo,test}/**"
            - "!$test"
          deny:
            - {pkg: github.com/go-git, desc: use it through gitrepo}
        oras:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/{registry,test}/**"
            - "!$test"
          deny:
            - {pkg: oras.land, desc: use it through registry}
        ssh:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/{registry,test}/**"
            - "!$test"
          deny:
            - {pkg: golang.org/x/crypto/ssh, desc: use it through registry}
            - {pkg: github.com/skeema/knownhosts, desc: use it through registry}
        client-go:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/{helm,live,test}/**"
            - "!$test"
          deny:
            - {pkg: k8s.io/client-go, desc: use it through helm or live}
        sourceignore:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/{tree,test}/**"
            - "!$test"
          deny:
            - {pkg: github.com/fluxcd/pkg/sourceignore, desc: use it through tree/ignore}
        envsubst:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/{substitute,test}/**"
            - "!$test"
          deny:
            - {pkg: github.com/fluxcd/pkg/envsubst, desc: use it through substitute}
        validation:
          list-mode: lax
          files:
            - "$all"
            - "!**/internal/{check,test}/**"
            - "!$test"
          deny:
            - {pkg: k8s.io/apiserver, desc: use it through check}
            - {pkg: k8s.io/apiextensions-apiserver, desc: use it through check}
            - {pkg: k8s.io/pod-security-admission, desc: use it through check/admission}
            - {pkg: k8s.io/component-helpers, desc: use it through check/admission}
            - {pkg: github.com/google/cel-go, desc: use it through check/admission}
  exclusions:
    presets:
      - std-error-handling
