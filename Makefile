HELM ?= helm
CUE ?= cue
GOLANGCI_LINT ?= golangci-lint

.PHONY: render build test test-all lint vuln e2e bench parity dist cross

# Render this repository's own platform.
render: build
	bin/platen render

# Go itself records no commit in a linked work tree, or with -buildvcs=false.
COMMIT ?= $(shell git describe --always --dirty --abbrev=40 --exclude '*')
build:
	go build -ldflags "-X main.commit=$(COMMIT)" -o bin/platen ./cmd/platen

# The quick run. It skips the long property tests, and the repeats with other servers and engines.
test:
	go test -short ./...

# Every test. RACE= leaves out the race detector, which needs a C compiler on some systems.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
test-all:
	go test $(RACE) -timeout 40m ./...

# golangci-lint caches findings with their absolute paths, and then looks for
# nolint comments at those paths. So each checkout needs a cache of its own.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet -tags e2e ./...
	$(GOLANGCI_LINT) run --timeout 30m ./...

# Look for known vulnerabilities in the code that platen calls. This needs the
# network, so .ci/run leaves it out.
GOVULNCHECK ?= go run golang.org/x/vuln/cmd/govulncheck@v1.11.0
vuln:
	$(GOVULNCHECK) ./...

# Measure platen beside helm and cue: make bench [CHARTS=DIR].
bench: build
	go run ./internal/test/bench -platen "$(abspath bin/platen)" -helm "$(HELM)" -cue "$(CUE)" -charts "$(abspath $(CHARTS))" $(BENCHFLAGS)

# Compare platen with `helm template` on every chart in a folder.
parity: build
	@test -n "$(CHARTS)" || { echo "usage: make parity CHARTS=DIR [HELM=PATH]"; exit 2; }
	CHARTS="$(abspath $(CHARTS))" HELM="$(HELM)" PLATEN="$(abspath bin/platen)" go test -count=1 -v ./internal/test/parity

# Test against a real API server, Flux and a browser. Needs etcd, kube-apiserver, kube-controller-manager, kubectl and chromium on PATH.
e2e:
	go test -tags e2e -count=1 -timeout 40m ./internal/test/e2e ./internal/review/report

# What a release holds, in dist/, except the container image. Nothing is uploaded.
GORELEASER ?= goreleaser
VERSION ?= $(patsubst v%,%,$(shell git describe --tags --always --dirty))
dist:
	@command -v $(GORELEASER) >/dev/null || { echo "make dist needs GoReleaser 2.11 or later"; exit 2; }
	VERSION="$(VERSION)" $(GORELEASER) release --snapshot --clean --skip docker --timeout 2h $(DISTFLAGS)

# Shows that the code compiles for one other system.
cross:
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build -trimpath -o /dev/null ./cmd/platen
