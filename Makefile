# The everyday commands; CMake and Ninja do the work. See docs/contributing.md.

PREFIX ?= /usr/local
FUZZ_SECONDS ?= 600

# SANITIZE=address (with UBSan) or SANITIZE=thread builds and tests in a folder of its own.
BUILD_ := build
BUILD_address := build/sanitize
BUILD_thread := build/tsan
SANITIZERS_address := address,undefined
SANITIZERS_thread := thread
BUILD := $(or $(BUILD_$(SANITIZE)),$(error SANITIZE must be address or thread))
export SEXTANT := $(CURDIR)/$(BUILD)/sextant

CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING \
	-DSEXTANT_SANITIZE=$(SANITIZERS_$(SANITIZE)) -DSEXTANT_WEB_DIR='$(CURDIR)/build/web' $(CMAKE_FLAGS)

.PHONY: all test test-threads test-guest sweep coverage demo bench fuzz lint install package clean
.NOTPARALLEL:

all:
	@tools/install-packages build
	@$(CONFIGURE)
	@cmake --build $(BUILD)

test:
	@tools/install-packages build test package
	@$(CONFIGURE)
	@cmake --build $(BUILD) --target all unit_tests
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error --parallel $$(nproc)
	tools/pytest --numprocesses auto
	tools/test-viewer

# The tests in which threads share data. All of them would take too long under ThreadSanitizer.
THREADED_TESTS := clocks latency print server server_timeline sql state_cache stats streams why
test-threads:
	@$(MAKE) --no-print-directory all SANITIZE=thread
	@tools/install-packages test
	SEXTANT='$(CURDIR)/$(BUILD_thread)/sextant' tools/pytest --numprocesses auto $(THREADED_TESTS:%=tests/cli/test_%.py)

# As root. `record` traces a whole kernel, so it is run only in a guest.
test-guest: all
	@tools/install-packages guest
	tools/pytest -rP $(if $(ONLY),$(ONLY:%=tests/guest/check_%.py),tests/guest/check_*.py)

sweep: all
	@tools/install-packages test
	tools/pytest --numprocesses auto tests/cli/check_every_command.py

# Needs GCC, whose gcov reads the counters. The examples cannot link a static library that has them.
coverage: BUILD := build/coverage
coverage: export SEXTANT := $(CURDIR)/build/coverage/sextant
coverage:
	@tools/install-packages build test package
	@$(CONFIGURE) -DSEXTANT_COVERAGE=ON -DSEXTANT_WERROR=OFF
	@cmake --build $(BUILD) --target all unit_tests
	@find $(BUILD) -name '*.gcda' -delete
	ctest --test-dir $(BUILD) --output-on-failure --parallel $$(nproc)
	tools/pytest --numprocesses auto tests/cli -k 'not examples_build'
	tools/coverage $(BUILD)

demo: all
	$(BUILD)/sextant why demo/servers/shop.tar.xz
	@printf '\nTo look at this trace in your browser:\n  %s\n' '$(BUILD)/sextant view demo/servers/shop.tar.xz'

bench: all
	@tools/install-packages bench
	@cmake --build $(BUILD) --target simulate
	python3 -m bench $(if $(ONLY),--only '$(ONLY)')

fuzz:
	@tools/install-packages build fuzz
	@CC=clang cmake -S . -B build/fuzz -G Ninja --log-level=WARNING \
		-DSEXTANT_SANITIZE=address,undefined,fuzzer-no-link $(CMAKE_FLAGS)
	@cmake --build build/fuzz --target $(if $(ONLY),$(addprefix fuzz_,$(ONLY)),fuzzers)
	fuzz/run build/fuzz $(FUZZ_SECONDS) $(ONLY)

lint:
	@tools/install-packages build test lint
	tools/lint
	tools/check-layers

install: all
	cmake --install $(BUILD) --prefix '$(PREFIX)'

package: all
	@tools/install-packages package
	tools/make-deb $(BUILD) $(BUILD)

clean:
	rm -rf build
