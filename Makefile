# Every target makes its own environment in .venv, so Python 3.11 or later and make are all that it needs.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench clean
.PRECIOUS: .venv/with-%

demo: .venv/with-sortal
	$(BIN)/sortal demo

test: .venv/with-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-peers
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.limits
	$(BIN)/python -m benchmarks.shapes

bench-encoders: .venv/with-peers
	$(BIN)/pip install --quiet sentence-transformers # With PyTorch, which no other target needs.
	$(BIN)/python -m benchmarks.encoders

bench-%: .venv/with-peers
	$(BIN)/python -m benchmarks.$*

clean:
	rm -rf .venv dist sortal-demo

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sortal needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/with-sortal: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

# LibMultiLabel asks for a build of LIBLINEAR that would overwrite the official one.
.venv/with-peers: .venv/with-bench
	$(BIN)/pip install --quiet --no-deps libmultilabel
	@touch $@

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
