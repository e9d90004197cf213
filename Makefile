# `make run PYTHON=python3.12` chooses the interpreter that .venv is made from.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench docs

run: .venv/.run-ready
	@$(BIN)/workbench

test: .venv/.test-ready
	$(BIN)/pytest -q -n auto

lint: .venv/.test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.test-ready
	@set -e; for script in tests/benchmarks/[!_]*.py; do echo "== $$script"; PYTHONPATH=. $(BIN)/python "$$script"; done

docs: .venv/.test-ready
	$(BIN)/python -m scripts.reference
	$(BIN)/python -m scripts.screenshot

.venv/.run-ready .venv/.test-ready: .venv/.%-ready: pyproject.toml scripts/setup.sh
	@PYTHON="$(PYTHON)" sh scripts/setup.sh $*
	@touch .venv/.run-ready $@
