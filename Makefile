# Needs only Python 3.11+, pip and make. All else is installed into .tools/ and .venv/, except that
# root gets PostgreSQL, PgBouncer, Redis, Chromium and a few shells and small tools from apt.

PYTHON ?= python3
SHARED := ../shared
BIN := .venv/bin

UV_VERSION := $(shell sed -n '/^name = "uv"$$/{n;s/version = "\(.*\)"/\1/p;}' uv.lock)
UV_FOLDER := .tools/uv-$(UV_VERSION)
UV := $(UV_FOLDER)/bin/uv
SYNC := $(UV) sync --quiet --frozen --inexact --no-python-downloads
# Where Python may write no bytecode, each process of a test would compile all that it imports.
export UV_COMPILE_BYTECODE := 1
COMPILE := -m compileall -q src tests
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal

# The live tests run the real clients. Name a folder that has them, and none is installed.
ONCEBITTEN_CLIENTS ?= $(CURDIR)/.tools/clients
CLIENT_INSTALLER := $(SHARED)/clients/rig/install.sh
NODE_FOLDER := $(CURDIR)/.tools/node
PYTHON_FOLDER := $(CURDIR)/.tools/python-3.13
LOWEST := .tools/venv-lowest
export ONCEBITTEN_CLIENTS
export PATH := $(NODE_FOLDER)/bin:$(PATH)

QUICK := core redact config diagnose causes clients fixes store lessons ingest browse staleness curation api
SERVERS := initdb redis-server
CHECKERS := promtool docker-compose kustomize
SHELL_TOOLS := busybox dash fish jq rg zsh
EXAMPLE_REPORT := build/example-report.html

.PHONY: help demo practice report picture fleet-demo quick test test-3.13 test-lowest lint docs bench score fit
.PHONY: lowest clients programs node runtime development

help:
	@echo "make demo        show a hint, a briefing and a stop, on a made-up history"
	@echo "make practice    a shell in a made-up home, in which to follow the guides"
	@echo "make report      write the HTML report on that history"
	@echo "make picture     photograph that report for the README"
	@echo "make fleet-demo  run a small fleet, in which one agent's lesson reaches the others"
	@echo "make test        ruff, mypy, import-linter and the tests"
	@echo "make quick       the same, with only the tests that are fast and need no server or client"
	@echo "make lint        the same without the tests"
	@echo "make test-3.13   the tests on Python 3.13"
	@echo "make test-lowest the tests on the lowest declared version of each dependency"
	@echo "make docs        write the generated pages of docs/reference, and the output in the guides"
	@echo "make clients     install the seven coding clients for the live tests"
	@echo "make programs    install PostgreSQL, PgBouncer, Redis, Chromium, shells and the checkers of deploy/"
	@echo "make bench       time the hook, a turn, a large store, and \`learn\` on HISTORY=FOLDER or $(SHARED)/history"
	@echo "make fit         fit the models of advice on $(SHARED), and score them on unseen projects"
	@echo "make score       score against the labelled data in $(SHARED)"

demo: runtime
	@$(BIN)/python -m examples.demo

practice: runtime
	@$(BIN)/python -m examples.practice

report: runtime
	@$(BIN)/python -m examples.report $(EXAMPLE_REPORT)

picture: development
	@bash tests/install-programs.sh chromium
	@$(BIN)/python -m examples.report $(EXAMPLE_REPORT) docs/report.png

fleet-demo: $(UV)
	@$(SYNC) --python $(PYTHON) --no-dev --extra fleet
	@bash tests/install-programs.sh $(SERVERS)
	@$(BIN)/python -m examples.fleet.demo

quick: lint
	@$(BIN)/python $(COMPILE)
	$(BIN)/pytest --quiet $(IN_PARALLEL) -m 'not slow' $(addprefix tests/,$(QUICK))

test: lint clients programs
	@$(BIN)/python $(COMPILE)
	$(BIN)/pytest $(IN_PARALLEL) $(TESTS)

# In an environment of its own. TESTS names a part of the suite.
test-3.13: PATH := $(PYTHON_FOLDER)/bin:$(PATH)
test-3.13: $(UV) clients programs
	@python3.13 -c '' 2>/dev/null || micromamba create --quiet --yes --prefix "$(PYTHON_FOLDER)" \
	  --override-channels --channel conda-forge python=3.13 >/dev/null || { \
	  echo "This needs python3.13 on the PATH, or micromamba to get it." >&2; exit 2; }
	@UV_PROJECT_ENVIRONMENT=.tools/venv-3.13 $(SYNC) --python python3.13
	@.tools/venv-3.13/bin/python $(COMPILE)
	.tools/venv-3.13/bin/pytest $(IN_PARALLEL) $(TESTS)

# The first install fails if the floors can't be met together. The second adds the test tools, at
# their locked versions, and overrides whatever they ask of our dependencies.
test-lowest: lowest clients programs
	@$(LOWEST)/bin/python $(COMPILE)
	$(LOWEST)/bin/pytest $(IN_PARALLEL) $(TESTS)

lowest: $(UV)
	@$(UV) venv --quiet --clear --no-python-downloads --python $(PYTHON) $(LOWEST)
	@$(PYTHON) tests/floors.py >$(LOWEST)/floors.txt
	@$(UV) pip install --quiet --python $(LOWEST) --editable '.[all]' -r $(LOWEST)/floors.txt
	@$(UV) pip freeze --quiet --python $(LOWEST) --exclude-editable >$(LOWEST)/installed.txt
	@$(UV) export --quiet --frozen --no-hashes --no-emit-project >$(LOWEST)/locked.txt
	@$(UV) pip install --quiet --python $(LOWEST) -r $(LOWEST)/locked.txt \
	  --overrides $(LOWEST)/installed.txt

lint: development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: development
	@bash tests/install-programs.sh $(SERVERS)
	$(BIN)/python -m docs.generate
	UPDATE_GUIDES=1 $(BIN)/pytest --quiet tests/docs -k guide

bench: runtime
	$(BIN)/python benchmarks/learn.py $(if $(HISTORY),"$(HISTORY)")
	$(BIN)/python benchmarks/hook.py
	$(BIN)/python benchmarks/turn.py
	$(BIN)/python benchmarks/scale.py

fit: runtime
	$(UV) run --quiet --no-sync --with scikit-learn==1.9.1 python -m fitting.fit $(SHARED)

score: runtime
	@test -d $(SHARED)/yardsticks || { \
	  echo "$(SHARED)/yardsticks is missing. Put shared/ beside this checkout." >&2; exit 2; }
	$(BIN)/python $(SHARED)/yardsticks/score.py all stories stops --command $(BIN)/oncebitten
	$(BIN)/python $(SHARED)/yardsticks/score.py repeats stops --history $(SHARED)/history-wide \
	  --command $(BIN)/oncebitten

programs:
	@bash tests/install-programs.sh $(SERVERS) pgbouncer $(CHECKERS) $(SHELL_TOOLS) chromium || { \
	  echo "The tests that need those programs can't run." >&2; test -z "$$CI"; }

# Without them the live tests are skipped, which CI does not allow.
clients:
ifeq ($(ONCEBITTEN_CLIENTS),$(CURDIR)/.tools/clients)
	@$(MAKE) --no-print-directory .tools/clients/installed || { \
	  echo "The coding clients could not be installed, so the live tests can't run." >&2; \
	  test -z "$$CI"; }
endif

.tools/clients/installed: $(CLIENT_INSTALLER) Makefile | node
	bash $(CLIENT_INSTALLER) $(@D) claude codex gemini opencode opencode2 copilot pi
	@touch $@

node:
	@{ node -e 'process.exit(+(parseInt(process.versions.node) < 20))' && command -v npm; } \
	  >/dev/null 2>&1 || micromamba create --quiet --yes --prefix "$(NODE_FOLDER)" \
	  --channel conda-forge 'nodejs>=22' || { \
	  echo "The clients need Node.js 20 or later with npm, or micromamba to get it." >&2; exit 2; }

runtime: $(UV)
	@$(SYNC) --python $(PYTHON) --no-dev

development: $(UV)
	@$(SYNC) --python $(PYTHON)

# --target needs no venv module, and is allowed where the system's Python is externally managed.
$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	  echo "$(PYTHON) is not Python 3.11 or later. Name one: make PYTHON=python3.12" >&2; exit 2; }
	@echo "Installing uv $(UV_VERSION) into $(UV_FOLDER)"
	@PIP_USER=0 PIP_REQUIRE_VIRTUALENV=0 PIP_ROOT_USER_ACTION=ignore $(PYTHON) -m pip install \
	  --quiet --disable-pip-version-check --upgrade --target $(UV_FOLDER) uv==$(UV_VERSION)
