PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
export PYTHON
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint test-slow conformance bench stress fuzz wheel setup test-setup clean

demo: setup  ## mount, probe, read the trace, show the patch, unmount
	@sh examples/demo.sh

test: test-setup lint  ## lint, types and the quick tests
	pytest -n auto --dist worksteal -q

lint: setup
	ruff check .
	ruff format --check .
	mypy

test-slow: test-setup  ## the tests that need QEMU or Debian's reference files
	pytest -m slow --timeout 1800

conformance: test-setup  ## the kernel's own ftrace selftests
	python -m tools.conformance

bench: test-setup  ## the same steps here and on Linux in QEMU
	python -m benchmarks.compare
	python -m benchmarks.costs
	python -m benchmarks.ktrace_overhead

stress: test-setup fuzz  ## about twenty minutes of abuse
	python -m stress

fuzz: test-setup
	pip install -q atheris
	python -m stress.fuzz

wheel: setup
	python -m build --wheel

setup: $(VENV)/installed
	@tools/system-packages mount
	@python -m kernel_model.build
	@python -m compileall -q decoder kernel_model tracefs

test-setup: setup
	@tools/system-packages test

$(VENV)/installed: pyproject.toml
	tools/system-packages mount
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	touch $@

clean:
	rm -rf $(VENV) kernel_model/boot dist .mypy_cache .pytest_cache .ruff_cache
