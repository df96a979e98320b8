# Every target does its own set-up. It needs the Python of .python-version, make and g++, and no root.
VERSION := $(strip $(file <.python-version))
PYTHON ?= python$(VERSION)
SEED ?= 1
BIN := .venv/bin
INSTALLED := .venv/.installed
SUITES := $(patsubst %,tests/sim/test_%.py,pins conformance random digits)
# What `make energy` plays.
BAKE ?= examples/mesh/mesh-4x4.d8p
TAPE ?= examples/mesh/mesh.vsb
# What `make fpga` builds.
BOARD ?= ulx3s-85f
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: sim formal equiv coverage mutate regress test test-full test-long packages lint bench energy fpga examples setup lock clean

sim: setup
	$(BIN)/pytest -q -s --tb=short --sim-table --seed=$(SEED) $(SUITES)

formal equiv: setup
	$(BIN)/decima8 $@ $(ARGS)

coverage mutate regress: setup
	$(BIN)/decima8 $@ --seed $(SEED) $(if $(SCHEDULER),--scheduler "$(SCHEDULER)") $(ARGS)

test: setup
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not full and not long"

test-full: setup packages
	$(BIN)/pytest -q -n 2 --dist worksteal -m "full and not long"

packages:
	command -v sta && command -v chromium || \
		{ $(AS_ROOT) apt-get update -q && $(AS_ROOT) apt-get install -qy --no-install-recommends opensta chromium; }

test-long: setup packages
	$(BIN)/pytest -q -n 2 --dist worksteal -m long

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks $(if $(PEER),--peer "$(PEER)") $(ARGS)

energy: setup
	mkdir -p build/energy
	$(BIN)/decima8 run --engine gate --bake "$(BAKE)" --tape "$(TAPE)" $(ARGS) \
		--store build/energy/store --jsonl build/energy/frames.jsonl
	$(BIN)/decima8 energy --store build/energy/store --out build/energy/report.json --nets build/energy/nets.csv \
		--execution $$(sed -n '$$s/.*"execution":"\([0-9a-f]*\)".*/\1/p' build/energy/frames.jsonl) $(PRICING)

fpga: $(INSTALLED)
	$(BIN)/decima8 fpga --board "$(BOARD)" --out "build/$(BOARD)" --seed $(SEED) $(ARGS)

# The bakes that come from a text form, or from training.
TRAIN = $(BIN)/decima8 train --frames-per-sample 8 --tape $(1)-train.vsb --labels $(1)-train.labels \
	--test-tape $(1).vsb --test-labels $(1).labels
examples: $(INSTALLED)
	$(BIN)/decima8 bake examples/relay/rising.toml --out examples/relay/rising.d8p
	$(call TRAIN,examples/watch/watch) --width 32 --height 8 --out examples/watch/watch-256.d8p
	$(call TRAIN,examples/digits/digits) --width 32 --height 8 --out examples/digits/trained-256.d8p
	$(call TRAIN,examples/digits/digits) --width 128 --height 32 --out examples/digits/trained-4096.d8p

setup: $(INSTALLED)
	@$(BIN)/decima8 setup

$(INSTALLED): requirements.lock pyproject.toml .python-version
	@$(PYTHON) -V | grep -qF " $(VERSION)." || { echo "decima8 needs Python $(VERSION): install it, or set PYTHON" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install -q --disable-pip-version-check --require-hashes -r requirements.lock
	$(BIN)/python -m pip install -q --disable-pip-version-check --no-deps --no-build-isolation -e .
	touch $@

lock: $(INSTALLED)
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version $(VERSION) --generate-hashes \
		--no-annotate --custom-compile-command "make lock" $(ARGS) -o requirements.lock

clean:
	rm -rf build
