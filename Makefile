PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e

.PHONY: demo test test-slow lint docs studio .venv

demo: .venv/with-core
	$(BIN)/sparring demo

test: .venv/with-dev .venv/with-godot-rl
	$(BIN)/python -m compileall -q src  # or each process that a test starts may compile it again
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow"

test-slow: .venv/with-dev
	$(BIN)/pytest -q -m slow

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/with-docs
	$(BIN)/mkdocs build --strict

# The page's built files are committed, so only a change to studio/ needs Node.
studio:
	cd studio && npm ci && npm run build

.venv: .venv/with-dev .venv/with-docs .venv/with-benchmarks

# For benchmarks/speed.py. These peers need an older Gymnasium, and rejax an older gymnax than it asks for.
.peers:
	$(PYTHON) -m venv .peers
	.peers/bin/python -m pip install --quiet sbx-rl==0.28.0 rejax==0.1.3 imageio $$(grep -E '^(torch|mujoco)==' constraints.txt)
	.peers/bin/python -m pip install --quiet --no-deps gymnax==0.0.9

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

# Only its server is needed, to hold ours to it, and not the libraries that it trains with.
.venv/with-godot-rl: constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt --no-deps godot-rl
	touch $@

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@ .venv/with-core
