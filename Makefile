PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test test-long lint bench openapi

run: .venv/run.installed
	$(BIN)/rareweak serve

test: .venv/dev.installed
	$(BIN)/pytest

test-long: .venv/dev.installed
	$(BIN)/pytest -m long

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One suite alone: make bench SUITES=site_updates
bench: .venv/bench.installed .venv/r
	PATH="$(CURDIR)/.venv/r/bin:$$PATH" $(BIN)/python -m benchmarks $(SUITES)

openapi: .venv/run.installed
	$(BIN)/python -m rareweak_service.openapi > openapi/openapi.json

# The peer for exact p-values is an R package. Without micromamba, install R and qqconf yourself.
.venv/r: | $(BIN)/python
	-micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge r-qqconf

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	touch $@
