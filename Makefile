# Needs only make and Python 3.11 to 3.13. Choose another Python with `make PYTHON=python3.12`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --dist loadgroup

.PHONY: run app ui install test test-slow test-oldest lint format reference leaderboard

run: install  ## Compare six models on unseen mixes
	$(BIN)/concrete-bench run experiment=compare

app: install  ## Open the app in a browser
	$(BIN)/concrete-bench app

ui: install  ## Open the runs in MLflow
	$(BIN)/concrete-bench ui

install: $(VENV)/.installed

test: $(VENV)/.tested
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.tested  ## Real faults, installs, browsers and both experiments
	$(PYTEST) -m slow

test-oldest:  ## The quick tests, with each dependency at its lower bound
	$(PYTHON) -m venv --clear $(VENV)-oldest
	sed -n '/^dependencies/,/^]/s/^ *"\([^>]*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > $(VENV)-oldest/bounds.txt
	$(VENV)-oldest/bin/python -m pip install --quiet --constraint $(VENV)-oldest/bounds.txt --editable ".[test]"
	$(VENV)-oldest/bin/pytest --numprocesses auto --dist loadgroup -m "not slow"

lint: $(VENV)/.developed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.developed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

reference: $(VENV)/.tested  ## Write docs/reference.md from the docstrings
	$(BIN)/python docs/write_reference.py

leaderboard: install  ## Score every entry again, and write docs/leaderboard.md
	$(BIN)/concrete-bench leaderboard --page docs/leaderboard.md

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable .
	@touch $@

$(VENV)/.tested: $(VENV)/.installed
	$(PIP) --editable ".[test]"
	@touch $@

$(VENV)/.developed: $(VENV)/.tested
	$(PIP) --editable ".[dev]"
	@touch $@
