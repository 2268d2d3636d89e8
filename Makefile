PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint lint-python lint-sql bench bench-wide converge heal chaos format-fixture lock

install: .venv/installed
	@$(BIN)/python -m compileall -q etl_assets
	@scripts/install-programs postgres

.venv/installed: pyproject.toml setup.py requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "$$(grep '^uv==' requirements.lock)"
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--requirements requirements.lock --editable .
	touch $@

demo: install
	$(BIN)/etl demo

test: lint
	@scripts/install-programs chromium
	@scripts/install-programs redis
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: install
	@$(MAKE) --no-print-directory -j2 lint-python lint-sql

lint-python:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-sql:
	$(BIN)/sqlfluff lint sql

# The peer has an environment of its own, so that its packages stay out of ours.
.venv/peer/installed: benchmarks/peer/requirements.lock | .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/peer
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv/peer/bin/python --requirements $<
	touch $@

bench: install .venv/peer/installed
	$(BIN)/python benchmarks/side_by_side.py .venv/peer/bin/python

bench-wide: install
	$(BIN)/python benchmarks/api_requests.py
	$(BIN)/python benchmarks/record_cost.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/hourly.py
	$(BIN)/python benchmarks/year.py
	$(BIN)/python benchmarks/files.py
	$(BIN)/python benchmarks/workers.py

converge: install
	CONVERGENCE_SEEDS=60 $(BIN)/pytest --numprocesses 2 etl_assets_tests/warehouse/test_convergence.py

heal: install
	HEAL_DIFFERENCES=100 HEAL_DAYS=365 $(BIN)/pytest -s etl_assets_tests/orchestration/test_daemon.py \
		-k scattered

chaos: install
	$(BIN)/python -m etl_assets_tests.chaos

format-fixture: install
	$(BIN)/python -m etl_assets_tests.upgrade.write_fixture $(REV)

lock: .venv/installed
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock
	$(BIN)/uv pip compile --quiet benchmarks/peer/requirements.in --universal --python-version 3.11 \
		--no-header --no-annotate --output-file benchmarks/peer/requirements.lock
