# Every target makes its own environment in .venv, so Python 3.11 or later and make are all that it needs.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench clean

demo: .venv/with-sortal
	$(BIN)/sortal demo

test: .venv/with-dev
	$(BIN)/pytest

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-bench
	$(BIN)/python -m benchmarks.speed

clean:
	rm -rf .venv dist sortal-demo

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sortal needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/with-sortal: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
