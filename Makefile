# `make run` and `make test` each do their own set-up; `make setup` does only that.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet --constraint constraints.txt
NATIVE_SOURCES := CMakeLists.txt $(shell find native/common native/nes native/xiangqi -type f)
FUZZ := build/fuzz

.PHONY: run test test-quick test-wheel test-native format lint setup tools

run: setup
	@if [ -t 0 ] && [ -t 1 ]; then \
		exec $(BIN)/fctui; \
	else \
		echo "No terminal for the cockpit: training the demo for a minute instead."; \
		$(BIN)/fctui train --preset demo --new --time-limit 60 && $(BIN)/fctui analysis; \
	fi

# Three workers keep two cores busy, as many tests wait for other processes.
test: lint
	$(BIN)/pytest --numprocesses=3

test-quick: setup
	$(BIN)/pytest --numprocesses=2 -m "not slow"

# The C++ code's format and warnings, and a short seeded round of each fuzzer under the sanitizers.
test-native:
	clang-format --dry-run --Werror $$(find native -name '*.h' -o -name '*.cpp')
	cmake -S . -B $(FUZZ) -DFCTUI_FUZZ=ON -DFCTUI_WERROR=ON --log-level=WARNING
	cmake --build $(FUZZ) -- --no-print-directory
	$(FUZZ)/native/fuzz/fuzz_nes 100 1 fctui/nes/games/sprout.nes
	$(FUZZ)/native/fuzz/fuzz_xiangqi 2000 1

format: setup
	$(BIN)/ruff format .
	clang-format -i $$(find native -name '*.h' -o -name '*.cpp')

test-wheel: setup
	$(BIN)/python .ci/install_matrix.py --source wheel --installer pip --python $(BIN)/python

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(VENV)/.installed

tools:
	@command -v $(PYTHON) >/dev/null || { echo "fctui needs Python 3.11 or later, and there is no $(PYTHON)." >&2; exit 1; }
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "fctui needs Python 3.11 or later; name one, as in: make PYTHON=python3.12" >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ echo "fctui needs Python's venv module (Debian, Ubuntu: apt install python3-venv)." >&2; exit 1; }

# Torch goes first, or another package would pull in the newest one. `===` leaves out a `+cpu` build that
# an extra index may offer: PyPI's own build has CUDA.
$(VENV)/.installed: pyproject.toml constraints.txt $(NATIVE_SOURCES) | tools
	@$(PYTHON) native/toolchain.py
	@echo "Setting up $(VENV); the first time takes a few minutes."
	@test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	@if nvidia-smi -L >/dev/null 2>&1; then $(PIP) 'torch===2.13.0'; else $(PIP) 'torch==2.13.0'; fi
	@$(PIP) --editable '.[dev,morph,ray]'
	@$(BIN)/python -m compileall -q fctui
	@touch $@
