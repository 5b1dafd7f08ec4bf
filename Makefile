# Each target makes .venv, with the pinned versions, if it is missing or out of date.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
GPU_BIN := .venv-gpu/bin
GPU_READY := .venv-gpu/.ready

.PHONY: book test gpu-check lint test-browser pins

# Options go in ARGS: make book ARGS="--profile quick"
book: $(READY)
	$(BIN)/rbm-core book $(ARGS)

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

# On a machine with an NVIDIA GPU: its tests, then its benchmark, which writes the book's table.
gpu-check: $(GPU_READY)
	$(GPU_BIN)/pytest -m gpu --gpu required
	$(GPU_BIN)/python benchmarks/gpu.py $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Opens the book that `make book` built, in Chromium and Firefox.
test-browser: $(READY)
	$(BIN)/pytest tests/browser --numprocesses 2 $(ARGS)

# Run after changing the dependencies in pyproject.toml. ARGS=--upgrade takes the newest versions.
pins: $(READY)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.14 --quiet \
		--no-annotate --custom-compile-command "make pins" --output-file requirements.txt $(ARGS)

$(READY): pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Python 3.14 or later is needed: make PYTHON=python3.14")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing the pinned packages; the first time takes a few minutes."
	$(BIN)/pip install --quiet --no-deps --requirement requirements.txt --editable .
	touch $@

# Apart from .venv and unpinned, because PyTorch chooses the versions of CUDA's libraries.
$(GPU_READY): pyproject.toml
	@nvidia-smi -L || { echo "make gpu-check needs an NVIDIA GPU and its driver."; exit 1; }
	test -x $(GPU_BIN)/pip || $(PYTHON) -m venv .venv-gpu
	@echo "Installing CuPy and PyTorch, which take several gigabytes."
	$(GPU_BIN)/pip install --quiet --editable ".[dev,gpu,benchmark]"
	@$(GPU_BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit(f"PyTorch {torch.__version__} cannot reach the GPU. Install its CUDA 13 build in .venv-gpu, and run this again.")'
	touch $@
