GOLANGCI_VERSION := 2.12.2
GOLANGCI := .tools/golangci-lint-$(GOLANGCI_VERSION)/bin/golangci-lint
GORELEASER_VERSION := 2.11.2
GORELEASER := .tools/goreleaser-$(GORELEASER_VERSION)/bin/goreleaser
VERSION = $(shell sed -n 's/^const release = "v\(.*\)"$$/\1/p' internal/cli/node.go)
# Tests build sooner without debug data, and with two large libraries left unoptimised. The pointer checks that come with
# the race detector are slow, and only libraries use unsafe pointers here.
QUICK := -d=checkptr=0 -dwarf=false
TEST_GOFLAGS := $(shell go env GOFLAGS) -ldflags=-w '-gcflags=all=$(QUICK)' \
	$(foreach library,stripe xuri,'-gcflags=github.com/$(library)/...=$(QUICK) -N -l')
precompile lint test-go test-long test-web: export GOFLAGS := $(TEST_GOFLAGS)
GO_TEST := GOGC=300 GORACE=atexit_sleep_ms=0 go test -vet=off -timeout 15m -count=1
# These start no goroutine, and their property tests are very slow under the race detector.
PLAIN_PACKAGES := ./internal/ledger ./internal/salefile
RACED_PACKAGES = $$(go list ./... | grep -Ev '/(ledger|salefile|test/drill|test/install)$$')
WEB_PACKAGES := client-demo/node_modules/.package-lock.json

# .ci/tools may install into .tools/conda. Debian keeps nginx in /usr/sbin.
export PATH := $(CURDIR)/.tools/conda/bin:$(PATH):/usr/sbin
# The linter caches findings with their paths, so two checkouts must not share its cache.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.build/lint-cache

.PHONY: precompile help run build dist dev test test-long test-dist test-go test-drill test-bench test-web test-browsers test-budget bench drill drill-mutants lint lint-tools tools node
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

run: ## Start the demo; needs only Go
	go run . demo

build: ## Build ./flashgate
	CGO_ENABLED=0 go build -trimpath -o flashgate .

dist: $(GORELEASER) ## Build the archives, the Debian packages and their checksums in .build/dist
	VERSION=$(VERSION) $(GORELEASER) release --snapshot --clean --timeout 1h --config deploy/goreleaser.yaml

dev: ## Run one node on a private Redis and Postgres, which are thrown away afterwards
	@bash .ci/tools redis postgres
	go build -o .build/ . ./test/testenv/devstores
	@exec bash .ci/dev

test: tools test-go test-web ## Install what is missing, then run the product's tests

# make lint does what vet would. The race detector makes the demo's SQLite very slow, so its stories have a run of their own.
test-go: ## Run the Go tests, without the long stories
	$(GO_TEST) -race -short -skip '^Test/^embedded$$' $(RACED_PACKAGES)
	$(GO_TEST) $(PLAIN_PACKAGES)

# The race detector would not see the drill's nodes, which are processes of their own.
test-long: tools ## Run all end-to-end stories, also on the demo's stores, and a short round of the drill
	$(GO_TEST) -race -skip '^Test/^embedded$$' ./test/e2e
	$(GO_TEST) ./test/e2e -only-embedded
	$(GO_TEST) -short ./test/drill

test-drill: ## Inject each of the drill's faults once; takes four minutes
	@bash .ci/tools redis postgres
	go test -vet=off -count=1 ./test/drill

test-bench: ## Run every row of the benchmark at a tiny size
	@bash .ci/tools redis postgres
	cd test/bench && go test -count=1 ./...

test-dist: dist ## Install the package into an empty root, and a copy from git, and run a sale on each; needs Debian
	@bash .ci/tools redis postgres node
	go test -count=1 -timeout 30m ./test/install -dist "$(CURDIR)/.build/dist"

test-budget: ## Take 1,000 winners through a provider that allows 25 calls a second; takes two minutes
	@bash .ci/tools redis postgres
	go test -count=1 -v ./test/e2e -run ThousandWinners -provider-speedup 1

bench: ## Measure Flashgate beside its rivals; flags go in BENCH='-only rush'
	@bash .ci/tools redis postgres
	cd test/bench && go run . $(BENCH)

test-web: $(WEB_PACKAGES) ## Run the JavaScript and browser tests
	go build -o .build/flashgate .
	go build -o .build/relay ./test/beacontest/relay
	cd client-demo && FLASHGATE_BIN="$(CURDIR)/.build/flashgate" RELAY_BIN="$(CURDIR)/.build/relay" npm test

test-browsers: $(WEB_PACKAGES) ## Take a buyer through a sale in Firefox and WebKit; needs Linux
	@bash .ci/tools firefox geckodriver webkit xvfb
	go build -o .build/flashgate .
	cd client-demo && FLASHGATE_BIN="$(CURDIR)/.build/flashgate" node --test --test-force-exit --test-reporter=spec test/other-browsers/*.test.js

drill: ## Break nodes and stores in the middle of sales, and check the promises (DRILL="-seed 1 -faults 50")
	@bash .ci/tools redis postgres
	go run ./test/drill $(DRILL)

drill-mutants: ## Show that the drill's checker fails when a safeguard is taken out
	@bash .ci/tools redis postgres
	go run ./test/drill -mutants $(DRILL)

lint: lint-tools ## Run gofmt, golangci-lint, ESLint and tsc
	@unformatted=$$(find . \( -name '.?*' -o -name node_modules \) -prune -o -name '*.go' -exec gofmt -l {} +) && \
		{ [ -z "$$unformatted" ] || { printf 'Run gofmt -w on:\n%s\n' "$$unformatted"; false; }; }
	$(GOLANGCI) run ./...
	cd test/bench && ../../$(GOLANGCI) run ./...
	cd client-demo && npm run lint

tools: ## Install the servers and the browser that the tests need, where they are missing
	@bash .ci/tools cc redis postgres pgbouncer nginx prometheus node chromium

lint-tools: $(GOLANGCI) $(WEB_PACKAGES)

# Fills the build cache, so that .ci/run can install the tools meanwhile.
precompile:
	go list -export ./... >/dev/null & go list -export -race -test $(RACED_PACKAGES) >/dev/null; wait

node:
	@bash .ci/tools node

# Takes a program, its version and its Go package. Building one takes minutes, so conda-forge's build comes first.
install-tool = { command -v micromamba >/dev/null && micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/$(1)-$(2)" \
	--override-channels --channel conda-forge $(1)=$(2); } || GOFLAGS= GOBIN="$(CURDIR)/$(@D)" go install $(3)@v$(2)

$(GOLANGCI):
	$(call install-tool,golangci-lint,$(GOLANGCI_VERSION),github.com/golangci/golangci-lint/v2/cmd/golangci-lint)

$(GORELEASER):
	$(call install-tool,goreleaser,$(GORELEASER_VERSION),github.com/goreleaser/goreleaser/v2)

client-demo/node_modules/.package-lock.json: client-demo/package.json client-demo/package-lock.json | node
	cd client-demo && npm ci --no-audit --no-fund
