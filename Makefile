PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lowest lint benchmarks

demo: .venv/has-linmc
	$(BIN)/linmc demo

test: .venv/has-test
	$(BIN)/pytest -n auto

# A few tests of each dependency, on the lowest versions that pyproject.toml allows.
LOWEST_TESTS := \
	tests/datasets/test_columns.py tests/datasets/test_read.py tests/datasets/test_sources.py \
	tests/datasets/test_svmlight.py tests/datasets/test_table.py tests/features/test_encoder.py \
	tests/features/test_embedding.py tests/model/test_file.py tests/cli/test_demo.py \
	tests/cli/test_process.py tests/theory/test_drawing.py \
	tests/estimators/test_scikit_learn.py::test_calibration_gives_probabilities \
	tests/experiments/test_learners.py::test_the_baselines_make_no_training_error \
	tests/solvers/test_logistic.py::test_two_devices_give_the_weights_of_one \
	tests/test_manual.py::test_the_manual_has_every_option_and_no_other

lowest: .venv/has-uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --no-cache --python .venv/lowest --resolution lowest-direct \
		--editable ".[test]"
	NUMBA_CACHE_DIR=$(CURDIR)/.venv/lowest/numba .venv/lowest/bin/pytest -n auto $(LOWEST_TESTS)

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmarks: .venv/has-benchmarks
	for name in commands tuning soft_margin hard_margin flat logistic tagger words structured \
		bounds guarantees certificates serving tables text embeddings reading device large_jobs theory; do \
		$(BIN)/python -m benchmarks.$$name || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-linmc: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
