PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo docs test test-integrations lint bench coverage fuzz

demo: $(VENV)/.installed
	$(BIN)/fmeasure report examples/digits.csv

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto

test-integrations: $(VENV)/.integrations
	$(BIN)/pytest -q -m integration

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

bench: $(VENV)/.bench .venv-rusev/.installed
	RUSEV_PYTHON=.venv-rusev/bin/python $(BIN)/python -m benchmarks $(ONLY)

coverage: $(VENV)/.test
	$(BIN)/python -m studies.coverage

fuzz: $(VENV)/.test
	$(BIN)/python -m studies.fuzz

$(VENV)/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.test: $(VENV)/.installed
	$(BIN)/python -m pip install -q -e ".[plot,excel]" --group test
	touch $@

$(VENV)/.lint: $(VENV)/.test
	$(BIN)/python -m pip install -q --group lint
	touch $@

$(VENV)/.docs: $(VENV)/.installed
	$(BIN)/python -m pip install -q --group docs
	touch $@

$(VENV)/.integrations: $(VENV)/.test
	$(BIN)/python -m pip install -q -e ".[spark,dask]" --group integrations
	touch $@

$(VENV)/.bench: $(VENV)/.integrations
	$(BIN)/python -m pip install -q --group bench
	touch $@

# This peer is built only for Python 3.13. Where there is none, the benchmark runs without it.
.venv-rusev/.installed:
	-python3.13 -m venv .venv-rusev && .venv-rusev/bin/python -m pip install -q rusev-py && touch $@
