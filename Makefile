PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# A worker for each core, so further BLAS threads would only spin.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

export PATH := $(PATH):$(CURDIR)/.venv/tools/bin:$(CURDIR)/.venv/snakemake/bin
TYPESCRIPT := examples/clients/typescript

.PHONY: run tools test test-slow test-tools test-long lint bench openapi

run: .venv/run.installed
	$(BIN)/rareweak serve

test: .venv/dev.installed
	$(PYTEST) -m 'not slow and not long and not tools'

test-slow: .venv/dev.installed
	$(PYTEST) -m 'slow and not long and not tools'

test-tools: .venv/dev.installed
	$(PYTEST) -m 'tools and not long'

test-long: .venv/dev.installed
	$(PYTEST) -m long

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One suite alone: make bench SUITES=site_updates
bench: .venv/bench.installed .venv/tools
	$(BIN)/python -m benchmarks $(SUITES)

openapi: .venv/run.installed
	$(BIN)/python -m rareweak_service.openapi > openapi/openapi.json

# Programs that some tests and benchmarks need. Without micromamba, install them yourself.
tools: .venv/tools .venv/snakemake $(TYPESCRIPT)/node_modules

.venv/snakemake: | $(BIN)/python
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet 'snakemake>=9,<10'

$(TYPESCRIPT)/node_modules:
	-cd $(TYPESCRIPT) && npm install --no-package-lock --no-audit --no-fund

.venv/tools: | $(BIN)/python
	-micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge \
		docker-compose r-httr2 r-jsonlite r-qqconf

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	touch $@
