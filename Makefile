# Every target sets up the locked .venv by itself. It needs the Python of .python-version.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
READY := .venv/.installed
NOTEBOOKS := $(wildcard notebooks/*.ipynb)

# Paths go through the environment, unexpanded, so that spaces, quotes and $ in them stay text.
export PALMLIB_DATA := $(value DATA)
export PALMLIB_VEIN_DATA := $(value VEIN_DATA)
export PALMLIB_PATTERN := $(value PATTERN)
export PALMLIB_OUT := $(value OUT)
unexport DATA VEIN_DATA PATTERN OUT
option = $(if $(filter command,$(origin $(1)))$(value $(1)),$(2) "$$PALMLIB_$(1)")
# Keeps a user-level python3 kernel from taking the notebooks to another environment.
JUPYTER := PATH="$$PWD/$(BIN):$$PATH" JUPYTER_PREFER_ENV_PATH=1

.PHONY: reproduce lab test test-real test-browser test-install benchmark notebooks lock

reproduce: $(READY)
	$(BIN)/palmlib reproduce $(call option,DATA,--data) $(call option,VEIN_DATA,--vein-data) \
		$(call option,PATTERN,--pattern) $(call option,OUT,--out) $(addprefix --only ,$(ONLY)) $(addprefix --set ,$(SET))

lab: $(READY)
	$(JUPYTER) $(BIN)/jupyter lab notebooks/00_index.ipynb

test: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	TQDM_DISABLE=1 $(BIN)/pytest tests $(NOTEBOOKS) --nbval --nbval-current-env --nbval-cell-timeout 600 \
		--nbval-sanitize-with tests/nbval_sanitize.cfg

test-real: $(READY)
	$(BIN)/pytest -m real

test-browser: $(READY)
	$(JUPYTER) $(BIN)/pytest -m browser

test-install: $(READY)
	$(BIN)/pytest -m install

benchmark: $(READY)
	$(BIN)/python benchmarks/speed $(ONLY)

# Rewrites the outputs that `make test` compares.
notebooks: $(READY)
	$(JUPYTER) TQDM_DISABLE=1 $(BIN)/jupyter nbconvert --to notebook --execute --inplace $(NOTEBOOKS) \
		--ExecutePreprocessor.record_timing=False --ExecutePreprocessor.store_widget_state=False

lock: $(READY)
	$(BIN)/uv pip compile --quiet --upgrade pyproject.toml --group dev --universal --python-version $(PYTHON_VERSION) \
		--no-header --no-annotate --output-file requirements.lock

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) --version | grep -qF "Python $(PYTHON_VERSION)." || \
		{ echo "palmlib needs Python $(PYTHON_VERSION): install it, or name it with make PYTHON=..." >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock --editable .
	$(BIN)/python -m compileall -q palmlib
	touch $@
