PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# The research data sets that docs/results.md names.
DATA ?= ../shared/data

.PHONY: demo test test-bounds lint benchmark experiments models line-models

demo: $(VENV)/.core
	$(BIN)/twigcut demo
	@echo "The command twigcut is in $(BIN); activate that environment first."

test: $(VENV)/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

# A warm cache would hold kernels without the checks, so these get a cache of their own.
test-bounds:
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/build/checked $(MAKE) test

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

experiments: $(VENV)/.bench
	$(BIN)/python -m experiments $(DATA) $(ONLY)

models: $(VENV)/.bench
	$(BIN)/python -m recipes.cascades $(DATA) $(ONLY)

line-models: $(VENV)/.bench
	$(BIN)/python -m recipes.lines $(DATA) $(ONLY)

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.core
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
