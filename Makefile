PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: run install test check bench

run: install
	$(BIN)/forecastd serve

install: .venv/installed
	$(BIN)/forecastd compile

test: .venv/installed-dev install .generator/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev install .peers/installed
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	touch $@

# StatsForecast needs an older pandas than ours, so the peers get an environment of their own.
.peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .peers
	.peers/bin/python -m pip install --quiet --requirement benchmarks/peers.txt
	touch $@

# openapi-python-client needs an older Typer than ours, so it gets one too.
.generator/installed: tests/api/generator.txt
	$(PYTHON) -m venv .generator
	.generator/bin/python -m pip install --quiet --requirement tests/api/generator.txt
	touch $@
