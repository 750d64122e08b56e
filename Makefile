# make synth [MODEL=llpnet] [DATA=file] [TOOL=yosys]   firmware and its report, in build/<model>
# make test                                            lint, types, tests and co-simulation
# make bench                                           the speed of each step

PYTHON ?= python3
MODEL = llpnet
TOOL = yosys
DATA =

BIN := .venv/bin
READY := .venv/ready

.PHONY: synth test lint bench

# Passed through the environment, so that the shell never reads a file's name as code.
synth: export L1GNN_MODEL := $(value MODEL)
synth: export L1GNN_DATA := $(value DATA)
synth: export L1GNN_TOOL := $(value TOOL)
synth: $(READY)
	$(BIN)/l1gnn synth "$$L1GNN_MODEL" --tool "$$L1GNN_TOOL" $${L1GNN_DATA:+--data "$$L1GNN_DATA"}

test: lint
	$(BIN)/pytest --numprocesses auto --dist loadgroup

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python bench/speed.py

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --only-binary pythia8mc,fastjet --constraint constraints.txt --editable ".[dev]"
	touch $@
