# Each target installs what it needs into $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PLUGINS := $(wildcard plugins/skgaze-*)

.PHONY: demo test lint docs bench test-lowest test-install

demo: $(VENV)/.base
	$(BIN)/skgaze identify

# One BLAS thread for each test process, so that they do not fight over the cores.
test: $(VENV)/.test $(VENV)/.plugins
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs $(VENV)/.test $(VENV)/.plugins
	rm -rf docs/gallery docs/generated docs/_build
	$(BIN)/sphinx-build -q --fail-on-warning --keep-going docs docs/_build
	MPLBACKEND=agg $(BIN)/pytest -q docs/test_pages.py

bench: $(VENV)/.test $(VENV)/.plugins
	$(BIN)/pytest -q tests/benchmarks/test_*.py --benchmark-columns=median,iqr,rounds

# Turns each lower bound in pyproject.toml into a pin. The kernels get a cache of their own, since
# parallel processes can load what another numba version left.
test-lowest: export NUMBA_CACHE_DIR = $(CURDIR)/.venv-lowest/kernels
test-lowest:
	mkdir -p build
	grep -oE '"[A-Za-z0-9_-]+(\[[a-z]+\])?>=[0-9.]+"' pyproject.toml | grep -v hatchling \
		| sed -E 's/"//g; s/\[[a-z]+\]//; s/>=/==/' > build/lowest.txt
	$(MAKE) test VENV=.venv-lowest PINS="--constraint build/lowest.txt"

test-install:
	PYTHON=$(PYTHON) bash .ci/install-check

$(VENV)/.base: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(INSTALL) $(PINS) --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.docs: $(VENV)/.%: $(VENV)/.base
	$(INSTALL) $(PINS) --editable '.[$*]'
	touch $@

# Built and installed, not linked, so that only their entry points can find them.
$(VENV)/.plugins: $(VENV)/.base $(wildcard plugins/*/*.py plugins/*/pyproject.toml)
	$(INSTALL) $(PINS) $(PLUGINS:%=./%)
	touch $@
