# The newest tag, or the first release before there is one. Not a pre-release,
# because init never picks one of those by itself.
VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --abbrev=0 --match 'v[0-9]*' 2>/dev/null)),0.1.0)
TOOLS ?= test
CLI ?= terraform
RUN ?=
PLATFORMS ?=
PKG ?= ./...
TESTFLAGS ?=
BENCH ?= .
BENCHFLAGS ?=
MATRIX ?= terraform@0.13.7 terraform@1.5.7 terraform@1.9.8 terraform@1.10.3 terraform@1.11.2 terraform tofu
MATRIX_KUBERNETES ?= 1.30.3

PROVIDER := bin/terraform-provider-ensure
RACE_PROVIDER := bin/race/terraform-provider-ensure
# Without this tag, kustomize links Go's plugin loader, which keeps all unused code in the binary.
BUILD := go build -tags kustomize_disable_go_plugin_support
TOOLS_BIN := $(or $(ENSURE_TOOLS_DIR),.tools)/bin
PLUGIN_DIR = $(HOME)/.terraform.d/plugins/terraform.local/local/ensure/$(VERSION)/$(shell go env GOOS)_$(shell go env GOARCH)
NEED := go run ./scripts/tools
BUILT := ENSURE_TEST_PROVIDER="$(CURDIR)/$(PROVIDER)"
# Tests spend much of their time waiting, so more run at once than there are cores.
# The two variables only save time, and make lint runs go vet.
GO_TEST := GOGC=300 GORACE=atexit_sleep_ms=0 go test -vet=off -count=1 -p=3 -parallel=6 -timeout=30m $(TESTFLAGS)
TEST := $(BUILT) $(GO_TEST)
TEST_ADD_ONS := $(TEST) -run '^TestSample' ./provider/acceptance/bundle
# Some tests also use other projects' files, which a clone lacks. Go prints nothing about a skip.
say-if-missing = test -e "$(1)" || echo "NOT TESTED: $(2), because $(1) does not exist."
SAY_IF_NO_SAMPLES := $(call say-if-missing,../shared/samples,the install files of ingress-nginx and Argo CD)
# Every test of these packages needs a cluster or a CLI, so test-unit does not link them.
SLOW_PACKAGES := /(provider/acceptance|examples|kubetest)(/|$$)
# The packages that have goroutines or locks. The others would only take longer with -race.
RACE_PACKAGES := $(addprefix ./backends/,adopt internal/transport ovh rancher rancher/ranchertest wait) \
	$(addprefix ./backends/kubernetes/,api apply apply/internal/cascade bundle chart chart/fetch kubetest kustomize) \
	./internal/faults ./provider/internal/lifecycle ./provider/internal/protocol

.PHONY: help tools build install demo sandbox test-unit test test-race test-matrix test-add-ons test-dist test-pulumi bench lint docs docs-check dist release-check clean
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' Makefile

tools: ## Install pinned tools into .tools (TOOLS=test, all, or terraform@1.5.7)
	@$(NEED) $(TOOLS)

build: ## Build the provider into bin/
	$(BUILD) -ldflags '-s -w -X main.version=$(VERSION)' -o $(PROVIDER) .

install: build ## Put the provider where terraform init and tofu init find it
	mkdir -p "$(PLUGIN_DIR)"
	install -m 755 $(PROVIDER) "$(PLUGIN_DIR)/terraform-provider-ensure_v$(VERSION)"

demo: build ## Adopt, install, patch and undo it all, on local backends (CLI=tofu)
	@$(NEED) sandbox helm $(CLI)
	@go build -o bin/sandbox ./scripts/sandbox
	@$(BUILT) exec bin/sandbox -demo -cli $(CLI)

sandbox: build ## Keep the local backends up and print their variables (or RUN='a command')
	@$(NEED) sandbox $(CLI)
	@go build -o bin/sandbox ./scripts/sandbox
	@$(BUILT) exec bin/sandbox -env bin/sandbox.env $(RUN)

test-unit: ## Run the tests that need no cluster and no CLI (PKG=, TESTFLAGS=)
	go test -short -vet=off $(TESTFLAGS) $$(go list $(PKG) | grep -Ev '$(SLOW_PACKAGES)')

# The conformance suite gets one subject of each backend here, and all of them in test-race.
test: export ENSURE_TEST_SUBJECTS ?= !deployment,bundle,patch,save,counter
test test-race: export ENSURE_TEST_REPEATS ?= skip
test: build ## Run the unit and acceptance tests (PKG=, TESTFLAGS=)
	@$(NEED) test
	$(TEST) $(PKG)
	@$(call say-if-missing,../shared/contracts/ovh/vrack.json,OVHcloud's published schema)
	@$(call say-if-missing,$(or $(ENSURE_RANCHER_CRDS),../shared/contracts/rancher/crds),Rancher's own CRDs)

test-race: ## Run the concurrent packages, and the whole conformance suite, with the race detector
	@$(NEED) test
	$(BUILD) -race -ldflags '-s -w' -o $(RACE_PROVIDER) .
	@failed=; $(GO_TEST) -race $(RACE_PACKAGES) || failed=yes; \
	ENSURE_TEST_PROVIDER="$(CURDIR)/$(RACE_PROVIDER)" $(GO_TEST) ./provider/acceptance/conformance && test -z "$$failed"

test-matrix: build ## Test under each CLI (MATRIX=) and an older Kubernetes, and run the repeats
	@$(NEED) test $(MATRIX) $(foreach v,$(MATRIX_KUBERNETES),kube-apiserver@$(v) kube-controller-manager@$(v))
	@failed=; for setting in $(addprefix ENSURE_TEST_CLI=,$(MATRIX)) $(addprefix ENSURE_TEST_KUBERNETES=,$(MATRIX_KUBERNETES)); do \
	echo "== $$setting"; env $$setting $(TEST) -run '^Test(Portable$$|Matrix)' ./provider/acceptance/... || failed="$$failed $$setting"; done; \
	echo "== repeats"; ENSURE_TEST_REPEATS=only $(TEST) ./provider/acceptance/... || failed="$$failed repeats"; \
	echo "== more cases"; $(TEST) -run 'EveryPlanIsTrue|RestoreGivesBack' ./backends/kubernetes/apply -cases 120 || failed="$$failed cases"; \
	$(TEST) -run '^TestHistories$$' ./provider/acceptance/history -histories 40 || failed="$$failed histories"; \
	echo "== add-ons"; $(TEST_ADD_ONS) || failed="$$failed add-ons"; \
	echo "== demo under OpenTofu"; ENSURE_TEST_CLI=tofu $(TEST) -run '^TestDemo$$' ./scripts/sandbox || failed="$$failed demo"; \
	$(SAY_IF_NO_SAMPLES); test -z "$$failed" || { echo "Failed with:$$failed"; exit 1; }

test-add-ons: build ## Install, upgrade, adopt and remove our own add-on, and those in ../shared/samples
	@$(NEED) test
	$(TEST_ADD_ONS)
	@$(SAY_IF_NO_SAMPLES)

test-dist: ## Run the quickstart from a release zip, make install and a fresh clone
	@$(NEED) sandbox tofu
	go test -count=1 -timeout=30m -tags dist $(TESTFLAGS) ./scripts/dist

test-pulumi: build ## Run examples/pulumi through Pulumi's Terraform bridge
	@$(NEED) bridge
	$(TEST) -tags pulumi ./provider/acceptance/pulumi

bench: build ## Measure against Helm, kubectl and hashicorp/kubernetes (slow; BENCH=Lag, BENCHFLAGS='-runs=1 -sizes=20')
	@$(NEED) test
	$(BUILT) go test -run='^$$' -bench='$(BENCH)' -benchtime=1x -timeout=2h -tags bench ./scripts/bench $(BENCHFLAGS)
	$(BUILT) go test -run='^$$' -bench='$(BENCH)' -benchtime=3x -timeout=2h -p=1 ./provider/acceptance/ovh ./backends/rancher

# A cache shared with another checkout reports that one's paths, which no exclusion matches.
lint: ## Run golangci-lint, go vet and the import rules
	@$(NEED) lint
	go run ./scripts/imports
	go vet -tags dist,bench,pulumi ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" "$(TOOLS_BIN)/golangci-lint" run

docs: build ## Generate the reference pages in website/docs
	@$(NEED) docs
	$(BUILT) go run ./scripts/docs

docs-check: build ## Fail if the reference pages are stale
	@$(NEED) docs
	$(BUILT) go run ./scripts/docs -check

dist: ## Build release files into dist/ (VERSION=, PLATFORMS=all or linux/arm64)
	rm -rf dist
	go run ./scripts/dist -version $(VERSION) $(PLATFORMS)

release-check: ## Check the GoReleaser configuration and the workflows
	@$(NEED) release
	"$(TOOLS_BIN)/goreleaser" check
	"$(TOOLS_BIN)/actionlint"

clean: ## Remove bin/ and dist/
	rm -rf bin dist
