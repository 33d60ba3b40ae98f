# Each target sets up the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TENSORFLOW := tensorflow-cpu==2.22.0
TF_BIN := .venv-tensorflow/bin
FUZZ_SECONDS ?= 180

.PHONY: demo test pure lint format conformance installed interop bench fuzz descriptors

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

# Short passes without the C code of protobuf, which then cannot hold the type Clashes, and without that of PyYAML,
# which then puts quotes around tagged text.
pure: $(VENV)/.test
	PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=python $(BIN)/python -m pytest --quiet -k 'not Clashes' \
		$(patsubst %,tests/*/test_%.py,text_format json_format file_errors model_recipes streams paths tensor_values)
	TEST_WITHOUT_LIBYAML=1 $(BIN)/python -m pytest --quiet -k 'not readable_bytes' \
		$(patsubst %,tests/*/test_%.py,yaml_format windows_paths edits diffs detection file_errors)

lint: $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict dynmsg
	$(BIN)/lint-imports

format: $(VENV)/.lint
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

conformance: $(VENV)/.all
	$(BIN)/python tests/checks/conformance.py

installed: $(VENV)/.lint
	$(BIN)/python tests/checks/installed.py

interop: .venv-tensorflow/.ready
	$(TF_BIN)/python -m pytest --quiet tests/interop

bench: .venv-tensorflow/.ready
	$(TF_BIN)/python benchmarks/run.py

fuzz: $(VENV)/.test
	$(BIN)/python -m pip install --quiet atheris
	for target in $$(cd tests/fuzz && $(abspath $(BIN))/python -c 'import run; print(*run.discover())'); do \
		$(BIN)/python tests/fuzz/run.py $$target --seconds $(FUZZ_SECONDS) || exit 1; \
	done

descriptors: $(VENV)/.all
	rm -rf build/wheel
	$(BIN)/python -m pip download --quiet --no-deps --dest build/wheel $(TENSORFLOW)
	$(BIN)/python tools/make_descriptors.py build/wheel/*.whl descriptors/tensorflow.binpb
