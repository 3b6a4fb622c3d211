# Each target installs what it needs into .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
DIST ?= dist
BENCHMARKS ?= $(sort $(wildcard benchmarks/*.py))

.PHONY: demo serve test quick lint docs wheel bench

demo: .venv/.installed
	$(BIN)/onebit simulate digits --report digits.html

serve: .venv/.installed-serve
	$(BIN)/onebit serve

# Bytecode is written as modules are imported, since the install leaves it out.
test: .venv/.installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadgroup

quick: .venv/.installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 tests/agents tests/encoding

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed-docs
	$(BIN)/python tools/build_manual.py

# Code in build/precompiled that is still valid is not compiled again.
wheel: .venv/.installed-wheel
	ONEBIT_PRECOMPILED=build/precompiled $(BIN)/onebit compile
	HATCH_BUILD_HOOK_ENABLE_CUSTOM=1 $(BIN)/python -m build --wheel --outdir $(DIST)

bench: .venv/.installed-bench
	@for script in $(BENCHMARKS); do PYTHONDONTWRITEBYTECODE= $(BIN)/python $$script || exit; done

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("onebit needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

# Making bytecode for every module, of which few are ever imported, would add half a minute.
.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --no-compile --editable '.[$*]'
	@touch $@ .venv/.installed $(if $(filter dev,$*),$(addprefix .venv/.installed-,docs serve wheel))
