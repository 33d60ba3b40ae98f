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

.PHONY: compiled demo test plain pure lint format conformance installed interop bench fuzz descriptors

$(VENV)/.all: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[all,compile]'
	touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: $(VENV)/.all
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

.venv-tensorflow/.ready: pyproject.toml
	$(PYTHON) -m venv .venv-tensorflow
	$(TF_BIN)/python -m pip install --quiet --editable '.[all]' $(TENSORFLOW) $(ONNX) onnxruntime pytest \
		safetensors huggingface-hub onnx-graphsurgeon onnxslim buf-bin protobuf-py ptars
	touch $@

# Compiles the hot modules whose source has changed. Without a C compiler it warns, and they run as plain Python.
compiled: $(VENV)/.all
	@$(BIN)/python setup.py --quiet build_ext --inplace

demo: compiled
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

lint: $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict dynmsg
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
