# Each target sets up the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TENSORFLOW := tensorflow-cpu==2.22.0
TF_BIN := .venv-tensorflow/bin
FUZZ_SECONDS ?= 180

.PHONY: demo test lint format conformance installed interop bench fuzz descriptors

$(VENV)/.all: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[all]'
	touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: $(VENV)/.all
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

.venv-tensorflow/.ready: pyproject.toml
	$(PYTHON) -m venv .venv-tensorflow
	$(TF_BIN)/python -m pip install --quiet --editable '.[all]' $(TENSORFLOW) pytest buf-bin protobuf-py
	touch $@

demo: $(VENV)/.all
	@$(BIN)/python examples/clear_devices.py --demo
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/tour.sh

test: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses auto --quiet

lint: $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict dynmsg
	$(BIN)/lint-imports

format: $(VENV)/.lint
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

conformance: $(VENV)/.all
	$(BIN)/python checks/conformance.py

installed: $(VENV)/.lint
	$(BIN)/python checks/installed.py

interop: .venv-tensorflow/.ready
	$(TF_BIN)/python -m pytest --quiet interop

bench: .venv-tensorflow/.ready
	$(TF_BIN)/python benchmarks/run.py

fuzz: $(VENV)/.test
	$(BIN)/python -m pip install --quiet atheris
	for target in $$(cd fuzz && $(abspath $(BIN))/python -c 'import run; print(*run.discover())'); do \
		$(BIN)/python fuzz/run.py $$target --seconds $(FUZZ_SECONDS) || exit 1; \
	done

descriptors: $(VENV)/.all
	rm -rf build/wheel
	$(BIN)/python -m pip download --quiet --no-deps --dest build/wheel $(TENSORFLOW)
	$(BIN)/python tools/make_descriptors.py build/wheel/*.whl descriptors/tensorflow.binpb
