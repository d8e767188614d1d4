PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: install demo test bench experiments lint format wheel clean

install: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/reasoner why Taxi-v4 --state 252 --action 2

test: $(READY)
	$(BIN)/pytest --quiet --numprocesses auto

bench: $(READY)
	$(BIN)/python -m benchmarks

experiments: $(READY)
	$(BIN)/python -m pip install --quiet --editable ".[dev,neural]"
	$(BIN)/python -m benchmarks.experiments

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict reasoner agents
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

wheel: $(READY)
	rm -rf build dist
	$(BIN)/python -m build --wheel

clean:
	rm -rf .venv build dist *.egg-info .*_cache
