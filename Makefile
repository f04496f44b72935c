PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: quick setup test test-slow lint paper verdicts beyond frontier gallery bench bench-pipeline bench-gpu test-faults test-slurm test-gpu

quick: $(INSTALLED)
	$(BIN)/symlab run quick

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("symlab needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev,digits,slurm]'
	touch $@

test: $(INSTALLED)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

test-slow: $(INSTALLED)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup -m slow tests

test-faults: $(INSTALLED)
	$(BIN)/pytest -m long -n auto -rP tests

test-slurm: $(INSTALLED)
	$(BIN)/pytest -m slurm -rs tests

test-gpu: $(INSTALLED)
	$(BIN)/pytest -m gpu -n 4 tests

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

verdicts: $(INSTALLED)
	$(BIN)/symlab run verdicts

paper: $(INSTALLED)
	$(BIN)/symlab run paper

beyond: $(INSTALLED)
	$(BIN)/symlab run beyond

frontier: $(INSTALLED)
	$(BIN)/symlab run frontier

gallery: $(INSTALLED)
	for config in gallery/*.yaml; do $(BIN)/symlab run --config $$config --results gallery/results || exit; done
	$(BIN)/python docs/gallery/collect.py gallery/results
	$(BIN)/python docs/reference.py

# AGAINST=FOLDER times another checkout of symlab beside this one.
bench: $(INSTALLED)
	$(BIN)/python benchmarks/engines.py
	$(BIN)/python benchmarks/studies.py $(AGAINST)
	$(BIN)/python benchmarks/formulas.py
	$(BIN)/python benchmarks/large_batches.py
	$(BIN)/python benchmarks/sizes.py
	$(BIN)/python benchmarks/pipeline.py $(AGAINST)

bench-gpu: $(INSTALLED)
	$(BIN)/python benchmarks/gpu.py

bench-pipeline: $(INSTALLED)
	$(BIN)/python benchmarks/pipeline.py $(AGAINST)
