PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL ?= $(BIN)/python -m pip install

.PHONY: demo test lint bench

demo: $(VENV)/has-plot
	$(BIN)/python -c "import os; os.makedirs('out', exist_ok=True)"
	$(BIN)/browsegraph build examples/doctopics.csv --labels examples/labels.csv --backbone \
		-o out/graph.graphml -o out/map.html -o out/map.svg

test: $(VENV)/has-test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY picks sections by name; MOVIELENS and MODELS are paths of data. See docs/performance.md.
bench: $(VENV)/has-plot $(VENV)/has-bench
	$(BIN)/python -m tests.benchmarks $(ONLY) $(if $(MOVIELENS),--movielens "$(MOVIELENS)")

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(INSTALL) --quiet --editable ".[$*]"
	$(BIN)/python -c "open('$@', 'w')"
