HELM ?= helm

.PHONY: render build test lint parity

# Render this repository's own platform.
render: build
	bin/platen render

build:
	go build -o bin/platen ./cmd/platen

# RACE= leaves out the race detector, which needs a C compiler on some systems.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
test:
	go test $(RACE) -timeout 30m ./...

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet -tags e2e ./...
	golangci-lint run --timeout 30m ./...

# Compare platen with `helm template` on every chart in a folder.
parity: build
	@test -n "$(CHARTS)" || { echo "usage: make parity CHARTS=DIR [HELM=PATH]"; exit 2; }
	CHARTS="$(abspath $(CHARTS))" HELM="$(HELM)" PLATEN="$(abspath bin/platen)" go test -count=1 -v ./internal/parity
