# A front for CMake and scripts/. `make help` lists the targets.

BUILD ?= build
PREFIX ?= /usr/local
WERROR ?= OFF
FUZZ_SECONDS ?= 300
TEST_JOBS ?= $(shell n=$$(nproc); echo $$((n < 8 ? n : 8)))
# For time, this leaves out large inputs, and tests that run again with tiny blocks.
SANITIZE_TESTS ?= not (default or real or million or mib or longer or space or killed or pruning)
BENCH_DIR ?= $(BUILD)/bench-data

# Where scripts/install-deps.sh puts what it takes from conda-forge.
export PATH := $(CURDIR)/.deps/bin:$(PATH)

PYTHON := .venv/bin/python
build_with = scripts/build.sh $(1) $(2) -DPFW_WERROR=$(WERROR)
with_python = -DPFW_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(PYTHON)"
build_for_tests = $(call build_with,tests,$(BUILD)) $(with_python)

# Says $(1), and makes the targets $(2). Their output shows only if that fails.
quietly = { mkdir -p $(BUILD); echo "$(1) (see $(BUILD)/demo.log)"; \
	$(MAKE) $(2) >$(BUILD)/demo.log 2>&1 || { tail -n 30 $(BUILD)/demo.log >&2; false; }; }

define run_tests
ctest --test-dir $(1) --output-on-failure -j $(TEST_JOBS)
PFW_BIN=$(1)/bin/pfw $(PYTHON) -m pytest $(2) -n $(TEST_JOBS) --dist loadgroup $(PYTEST_ARGS)
endef

.PHONY: all help deps demo install wheel package test test-full test-install test-sanitize \
	test-threads test-neon test-faults fuzz bench lint format test-tools extras mpi plots browser \
	perfetto lint-tools tracer scoreboard clean
# Targets share build directories. CMake still compiles in parallel.
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

all: ## Build build/bin/pfw and libpfw; installs nothing
	@$(call build_with,default,$(BUILD)) -DPFW_PYTHON=OFF

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "  %-15s %s\n", $$1, $$2}'

deps: ## Install the compiler, tools and libraries that are missing
	@scripts/install-deps.sh build

demo: ## Record a slow program, diagnose it and check its fix; TRACES=dir takes your own
	@$(call quietly,Installing what is missing and building,deps all)
	@[ -n "$$TRACES" ] || $(call quietly,Installing DFTracer,tracer)
	@$(call quietly,Adding charts,plots) || echo "The report needs Python; the rest follows." >&2
	@scripts/demo.sh $(BUILD) "$$TRACES"

plots: deps ## Add pfw plot and pfw report to build/bin, with their Python packages in .venv
	@scripts/install-deps.sh python
	@scripts/install-python-tools.sh plot
	@$(call build_with,default,$(BUILD)) $(with_python)
	@scripts/link-package.sh $(BUILD)

install: all ## Install under PREFIX (/usr/local)
	cmake --install $(BUILD) --prefix "$(PREFIX)"

wheel: ## Build a manylinux_2_28 wheel in dist/; needs micromamba, mamba or conda
	@scripts/install-deps.sh python
	@scripts/install-python-tools.sh wheel
	@scripts/wheel.sh $(BUILD)-wheel

package: deps test-tools ## Build everything, and make pfwkit importable from .venv
	@$(build_for_tests)
	@scripts/link-package.sh $(BUILD)

test: export PFW_TEST_INDEX ?= 1
test: package ## Run the C and Python tests, TEST_JOBS at a time; PYTEST_ARGS go to pytest
	@scripts/install-deps.sh c++
	$(call run_tests,$(BUILD),tests)

test-full: extras browser perfetto tracer test test-install test-sanitize test-threads test-neon ## Run every test, with all extras

test-install: all wheel ## Install the wheel and the library elsewhere, and use them
	@scripts/check-install.sh $(BUILD) dist/pfwkit-*.whl $(BUILD)-wheel/toolchain

test-sanitize: deps test-tools ## Run the tests of the library and the command under ASan and UBSan
	@$(call build_with,sanitize,$(BUILD)-sanitize)
	$(call run_tests,$(BUILD)-sanitize,tests/diff tests/faults/test_cut_files.py -k "$(SANITIZE_TESTS)")

# ThreadSanitizer cannot start where the kernel spreads addresses widely.
test-threads: export TSAN_OPTIONS = suppressions=$(CURDIR)/tests/faults/tsan.supp
test-threads: fixed = $(shell setarch -R true 2>/dev/null && echo setarch -R)
test-threads: test-tools ## Run scans and readers under TSan, built by clang without the x86 kernels
	@scripts/install-deps.sh build clang
	@CC=clang $(fixed) $(call build_with,threads,$(BUILD)-threads)
	$(fixed) ctest --test-dir $(BUILD)-threads --output-on-failure -j $(TEST_JOBS) -E codec
	PFW_BIN=$(BUILD)-threads/bin/pfw $(fixed) $(PYTHON) -m pytest tests/faults/test_threads.py -n $(TEST_JOBS)

test-neon: deps ## Cross-compile the parser for Arm, and check its NEON kernel under QEMU
	@scripts/install-deps.sh arm || true
	@scripts/check-neon.sh $(BUILD)/neon

test-faults: package ## Fail every call and cut at every byte, where `make test` takes a sample
	PFW_TEST_FAULTS=all PFW_BIN=$(BUILD)/bin/pfw $(PYTHON) -m pytest -n $(TEST_JOBS) \
		tests/faults tests/mpi/test_failures.py

fuzz: ## Run each fuzzer for FUZZ_SECONDS (300); 0 only replays the inputs
	@scripts/install-deps.sh build clang
	@CC=clang $(call build_with,fuzz,$(BUILD)-fuzz)
	@scripts/fuzz.sh $(BUILD)-fuzz $(FUZZ_SECONDS)

bench: $(filter mpi,$(BENCH_ARGS)) $(if $(filter viewer sql,$(BENCH_ARGS)),extras browser) package ## Print the table of speed goals; BENCH_ARGS go to bench/run.py
	@scripts/install-deps.sh peers
	$(CC) -std=c11 -O2 -Wall -Wextra -pthread bench/inflate.c -o $(BUILD)/bench-inflate \
		$$(pkg-config --cflags --libs libisal)
	$(PYTHON) bench/run.py --pfw $(BUILD)/bin/pfw --inflate $(BUILD)/bench-inflate \
		--data "$(BENCH_DIR)" $(BENCH_ARGS)

scoreboard: mpi all ## Record programs with planted causes and score the diagnosis; SCOREBOARD_ARGS go to run.py
	@scripts/install-tracer.sh scoreboard
	.venv-tracer/bin/python scoreboard/run.py --pfw $(BUILD)/bin/pfw \
		--scratch $(BUILD)/scoreboard $(SCOREBOARD_ARGS)

lint: lint-tools extras package ## Check layout, style and types, and run clang-tidy
	@scripts/install-deps.sh typescript
	@scripts/lint.sh check $(BUILD)

format: lint-tools ## Reformat the C and Python code
	@scripts/lint.sh format

test-tools:
	@scripts/install-deps.sh python
	@scripts/install-python-tools.sh test

mpi: ## Install an MPI if there is none, so that the next build has pfw-mpi
	@scripts/install-deps.sh build mpi

extras: mpi
	@scripts/install-python-tools.sh extras

browser:
	@scripts/install-python-tools.sh browser
	@scripts/install-deps.sh browser || echo "Without Chromium, the browser tests are skipped." >&2

perfetto:
	@scripts/install-python-tools.sh perfetto
	@scripts/install-deps.sh node || echo "Without Node.js, the Perfetto tests are skipped." >&2

tracer: ## Install DFTracer into .venv-tracer, for pfw record
	@scripts/install-tracer.sh || \
		echo "Without DFTracer, its tests are skipped and the demo uses a stored recording." >&2

lint-tools:
	@scripts/install-python-tools.sh test lint

clean: ## Remove the build directories, with the benchmark's data
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-threads $(BUILD)-fuzz $(BUILD)-wheel
