GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
CRDS := charts/tenure/files/crds

REPOSITORY ?= registry.invalid/tenure
TAG ?= dev
PLATFORMS ?= linux/amd64
PUSH ?= false

.PHONY: build image generate check-generated lint test test-unit test-e2e test-node control-plane helm bench soak

build:
	go build -o bin/tenure ./cmd/tenure

# See docs/install.md. It writes dist/tenure-image.tar, and with PUSH=true also pushes.
image:
	go run -C tools ./image -program ../cmd/tenure -name '$(REPOSITORY):$(TAG)' -platforms '$(PLATFORMS)' -source '$(SOURCE_URL)' \
		-archive ../dist/tenure-image.tar -push=$(PUSH)

# Deep copies and CRDs, from the types in api/.
generate:
	go tool -modfile=tools/go.mod controller-gen object crd paths=./api/... output:crd:dir=$(CRDS)

# Compares with the work tree rather than with Git, so that it also holds before a commit.
check-generated:
	@before=$$(mktemp -d) && trap 'rm -rf "$$before"' EXIT && cp -R api $(CRDS) "$$before" && \
	$(MAKE) --no-print-directory generate && \
	{ diff -r "$$before/api" api && diff -r "$$before/crds" $(CRDS) || \
	{ echo "Generated files were stale, and are now up to date: commit them." >&2; exit 1; }; }

lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run
	cd tools && ../$(GOLANGCI_LINT) run

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

test: test-unit test-e2e

test-unit:
	go test $$(go list ./... | grep -v /test/e2e/)
	go test -C tools ./...

# Three control planes at a time, since each spends much of its time waiting. Go's test cache cannot see the binary that these tests build.
test-e2e: control-plane helm
	go test -p 3 -parallel 8 -count 1 ./test/e2e/...

# Needs Linux and root: see docs/architecture.md. Whatever needs the network comes first, since the tests have none.
test-node: control-plane helm
	test/node/prepare bin/node
	TENURE_NODE_TOOLS=$(abspath bin/node) go test -tags node -exec $(abspath test/node/isolate) -p 1 -count 1 -timeout 30m -v ./test/node/...

# See docs/performance.md. For ten times the size: make bench BENCH='-tenants 1000 -scale'. For a noisy Tenant: BENCH='-loads .'
bench: control-plane
	go run ./test/bench $(BENCH)

# See docs/operations.md.
soak: control-plane
	go test -tags soak -v -count 1 -timeout 0 ./test/soak -duration 15m

# A first build from source takes longer than a test may.
control-plane:
	go run ./test/fetch

# So does Helm's. It stays in Go's build cache, and has a module of its own to keep its requirements out of ours.
helm:
	go tool -C tools/helm helm version --short
