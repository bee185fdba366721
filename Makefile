PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
FOLDMAKER := $(BIN)/foldmaker

.PHONY: demo data test lint bench docs clean

demo: build/patients_folds.csv
	$(FOLDMAKER) check $< -y target -g patient_id

data: build/patients_folds.csv

# A data-prep rule to copy. The output appears whole or not at all, so Make never takes a failed run for done.
build/patients_folds.csv: sample_data/patients.csv | build $(VENV)/has-core
	$(FOLDMAKER) make $< -y target -g patient_id -o $@

test: $(VENV)/has-test
	$(BIN)/python -m pytest -q

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-bench
	$(BIN)/python -m compileall -q foldmaker
	$(BIN)/python benchmarks/run.py $(ARGS)

docs: $(VENV)/has-plot
	$(BIN)/python docs/generate.py

clean:
	rm -rf build $(VENV)

build:
	mkdir -p $@

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra of pyproject.toml.
$(VENV)/has-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e ".$(if $(filter core,$*),,[$*])"
	touch $@
