# Each target sets up the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TENSORFLOW := tensorflow-cpu==2.22.0
SERVING := tensorflow-serving-api==2.21.0
ONNX := onnx==1.24.0
TF_BIN := .venv-tensorflow/bin
FUZZ_BIN := .venv-fuzz/bin
FUZZ_SECONDS ?= 180

.PHONY: compiled wheel windows demo test plain pure lint format conformance installed interop bench fuzz descriptors

# Installing compiles nothing, since pip would hide the progress. The target `compiled` does that.
INSTALL := DYNMSG_PLAIN=1 $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

$(VENV)/.all: pyproject.toml
	@echo "Making the environment $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@echo "Installing dynmsg and its dependencies into it"
	@$(INSTALL) '.[all,compile]'
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: $(VENV)/.all
	$(INSTALL) '.[$*]'
	touch $@

.venv-tensorflow/.ready: pyproject.toml
	$(PYTHON) -m venv .venv-tensorflow
	DYNMSG_PLAIN=1 $(TF_BIN)/python -m pip install --quiet --editable '.[all]' $(TENSORFLOW) $(ONNX) onnxruntime pytest \
		safetensors huggingface-hub onnx-graphsurgeon onnxslim buf-bin protobuf-py ptars
	touch $@

# Compiles the hot modules whose source has changed. Without a C compiler it warns, and they run as plain Python.
compiled: $(VENV)/.all
	@$(BIN)/python setup.py --quiet build_ext --inplace

wheel: $(VENV)/.lint
	$(BIN)/python -m build --wheel

# Its files are small, so it does not wait for the compiler.
demo: $(VENV)/.all
	@$(BIN)/python examples/clear_devices.py --demo
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/tour.sh

test: $(VENV)/.test compiled
	$(BIN)/python -m pytest --numprocesses auto --quiet

plain: $(VENV)/.test
	DYNMSG_PLAIN=1 $(BIN)/python -m pytest --numprocesses auto --quiet
	DYNMSG_PLAIN=1 $(BIN)/python tests/checks/conformance.py

# Short passes without the C code of protobuf, which then cannot hold the type Clashes, and without that of PyYAML,
# which then puts quotes around tagged text.
pure: $(VENV)/.test compiled
	PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=python $(BIN)/python -m pytest --quiet -k 'not Clashes' \
		$(patsubst %,tests/*/test_%.py,text_format json_format file_errors model_recipes streams paths tensor_values in_place large_files)
	TEST_WITHOUT_LIBYAML=1 $(BIN)/python -m pytest --quiet -k 'not readable_bytes' \
		$(patsubst %,tests/*/test_%.py,yaml_format windows_paths edits diffs detection file_errors)

windows:
	PYTHON=$(PYTHON) tools/windows.sh --numprocesses auto --quiet -rfEs

lint: $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict dynmsg
	$(BIN)/mypy --strict --platform win32 --follow-imports silent --cache-dir .mypy_cache/windows dynmsg/_files/storage/windows.py
	$(BIN)/lint-imports

format: $(VENV)/.lint
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

conformance: compiled
	$(BIN)/python tests/checks/conformance.py

installed: $(VENV)/.lint
	$(BIN)/python tests/checks/installed.py

interop: .venv-tensorflow/.ready compiled
	$(TF_BIN)/python -m pytest --quiet tests/interop

bench: .venv-tensorflow/.ready compiled
	$(TF_BIN)/python benchmarks/run.py

# It needs clang. The modules are compiled with AddressSanitizer, into an environment of their own.
fuzz:
	$(PYTHON) -m venv .venv-fuzz
	CC=clang LDSHARED='clang -shared' CFLAGS='-fsanitize=address,fuzzer-no-link -fno-omit-frame-pointer' \
		$(FUZZ_BIN)/python -m pip install --quiet '.[all]' atheris
	$(FUZZ_BIN)/python tests/fuzz/run.py --seconds $(FUZZ_SECONDS)

descriptors: .venv-tensorflow/.ready
	rm -rf build/wheel
	$(TF_BIN)/python -m pip download --quiet --no-deps --dest build/wheel $(TENSORFLOW) $(SERVING) $(ONNX)
	$(TF_BIN)/python tools/make_descriptors.py build/wheel descriptors
