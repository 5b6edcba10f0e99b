PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Strict mode links each file, so it is repeated to pick up new ones.
INSTALL := $(BIN)/python -m pip install -qq --disable-pip-version-check --config-settings editable_mode=strict
PYTEST := $(BIN)/pytest -n 2 --dist loadfile

# Numba checks no index by default, so the tests that run its kernels run again with the checks on.
KERNEL_TESTS := $(addprefix tests/pipelines/,generators languages metrics stages text)

.PHONY: demo test test-slow bench link

demo: $(VENV)/.base link
	$(BIN)/gecforge build --out out/demo --overwrite
	$(BIN)/gecforge show out/demo

test: $(VENV)/.dev link
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p gecforge
	$(BIN)/lint-imports
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.dev link
	$(PYTEST) -m slow
	NUMBA_BOUNDSCHECK=1 $(PYTEST) -m "not slow" $(KERNEL_TESTS)

bench: $(VENV)/.bench link

link: | $(VENV)/.base
	@$(INSTALL) --no-deps --no-build-isolation -e .

$(VENV)/.base: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip "setuptools>=77"
	$(INSTALL) -e .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(INSTALL) -e ".[$*]"
	touch $@
