PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: demo test check bench soak screenshots

demo: $(READY)
	$(BIN)/agentcore-tui --demo

# There are more workers than cores, since tests often wait for shells and sockets.
# Without bytecode, each worker would compile every test, and each command every edited module.
test: $(READY)
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n 8 --dist worksteal

check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	@missed=0; for name in parsing scrollback stalls responsiveness prediction large_roster scripting mcp_run against_ssh transfer syncing agent; do \
		$(BIN)/python -m benchmarks.$$name || missed=1; echo; done; exit $$missed

soak: $(READY)
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.restarts

screenshots: $(READY)
	$(BIN)/python -m scripts.screenshots

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Python 3.11 or later is needed. Name one: make PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q agentcore_tui
	touch $@
