PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: install demo test bench experiments lint format wheel clean

install: .venv/.ready

.venv/.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

# The tests use every extra, with the real libraries.
.venv/.dev: .venv/.ready
	$(INSTALL) --editable ".[dev]"
	touch $@

demo: .venv/.ready
	$(BIN)/reasoner why Taxi-v4 --state 252 --action 2

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 8 --dist worksteal

bench: .venv/.dev
	$(INSTALL) --editable ".[dev,bench]"
	$(INSTALL) --no-deps bettermdptools tqdm  # it pins an older NumPy
	$(BIN)/python -m benchmarks

experiments: .venv/.dev
	$(BIN)/python -m benchmarks.experiments

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict reasoner agents
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

wheel: .venv/.dev
	rm -rf build dist
	$(BIN)/python -m build --wheel

clean:
	rm -rf .venv build dist *.egg-info .*_cache
