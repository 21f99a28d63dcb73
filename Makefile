# docs/testing.md describes these targets.

MODULES := $(sort $(patsubst %/go.mod,%,$(shell find . -name .cache -prune -o -name go.mod -print)))

# PKG=integration/faults narrows `make test` to the packages under one folder.
PKG ?=

LINT_VERSION := v2.16.0
LINT := $(CURDIR)/.cache/bin/golangci-lint-$(LINT_VERSION)/golangci-lint

# The demo's embedded server needs this tag to build without cgo.
TAGS := gms_pure_go
ALL_TAGS := $(TAGS),haproxy,install
DURATION ?= 10m
FUZZTIME ?= 10s

# The demo reads DSN from its environment, with any $ in the password left alone.
override DSN := $(value DSN)
export DSN

# Runs a command in every module, and fails at the end if any run failed.
each = @status=0; for m in $(or $(PKG),$(MODULES)); do echo "$$m: $(1)"; (cd $$m && $(1)) || status=1; done; exit $$status

.PHONY: help demo test test-haproxy test-install lint tidy bench soak fuzz

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

demo: ## Watch the pool beside database/sql's own; DSN=... uses your server
	@echo "Building the demo; the first time takes a minute or two." >&2
	@cd examples/demo && go run -tags $(TAGS) .

test: ## Test every module with the race detector, on real servers
	$(call each,go test -race -count=1 -tags $(TAGS) -timeout 30m $(ARGS) ./...)

test-haproxy: ## Fail over behind HAProxy
	cd integration && go test -race -count=1 -tags haproxy $(ARGS) ./haproxy

test-install: ## Install the committed library into a new module and run a query
	cd integration && go test -count=1 -tags install $(ARGS) ./install

lint: $(LINT) ## Run gofmt, go vet and golangci-lint on every module
	@unformatted=$$(find . -name .cache -prune -o -name '*.go' -exec gofmt -l {} +) && \
		test -z "$$unformatted" || { echo "gofmt would change:" $$unformatted; exit 1; }
	$(call each,go mod tidy -diff)
	$(call each,go vet -tags $(ALL_TAGS) ./...)
	$(call each,$(LINT) run --build-tags $(ALL_TAGS))

tidy: ## Run go mod tidy in every module
	$(call each,go mod tidy)

bench: ## Benchmark beside the stock driver; ARGS=-h lists the flags
	cd integration && go run ./cmd/bench $(ARGS)

# Go adds up the parts of a duration, so the limit is DURATION for each of three servers, plus 10m.
soak: ## Run random load under random faults for DURATION (10m)
	cd integration && go test -race -count=1 -v -timeout $(DURATION)$(DURATION)$(DURATION)10m ./soak -duration=$(DURATION) $(ARGS)

fuzz: ## Run each fuzz target for FUZZTIME (10s)
	@scripts/fuzz.sh $(FUZZTIME) $(MODULES)

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
