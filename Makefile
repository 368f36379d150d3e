# ONNX Runtime and rclpy have no builds for Python 3.15, so .python-version's is used if installed.
PYTHON ?= $(or $(shell command -v python$(file <.python-version)),python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint

# For example: make demo ARGS="--camera-height 0.8 --seed 3"
demo: .venv/.demo
	$(BIN)/vil-nav demo $(ARGS)

# One worker runs the real-time tests, and two the others: see tests/support/scheduling.py.
# Many tests start Python processes, which are faster with cached bytecode.
test: .venv/.dev
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
		$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra that is installed.
.venv/.demo .venv/.dev: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	touch $@
