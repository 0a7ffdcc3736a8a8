# Each target first installs what it lacks: Debian's or Ubuntu's packages, and Python's into .venv.
#
#   make demo       a heat simulation, compiled, beside NumPy
#   make test       the C++ and Python tests
#   make wheel      a manylinux wheel in dist/
#   make sanitize   the C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer
#   make races      the runtime's tests under ThreadSanitizer
#   make fuzz       each parser under libFuzzer and the sanitizers, for FUZZ_SECONDS
#   make lint       clang-format, ruff, mypy and clang-tidy
#   make format     rewrites the sources as the formatters want them

PYTHON ?= python3
# Each library as one translation unit: quickest from nothing. OFF is quicker after a small change.
UNITY ?= ON
WERROR ?= OFF
# OFF does not install Clang, without which all but `treadle cc` builds.
WITH_CC ?= ON
FUZZ_SECONDS ?= 60

VENV := $(CURDIR)/.venv
JOBS := $(shell nproc)
EXTRAS := $(if $(wildcard /dev/nvidiactl /dev/dxg),cuda)
CONFIGURE := cmake -S . -G Ninja --log-level=WARNING -USKBUILD -DPython_EXECUTABLE="$(VENV)/bin/python" \
	-DTREADLE_TESTS=ON -DTREADLE_WERROR=$(WERROR)
# The C++ tests find NVRTC in NVIDIA's wheel where there is no CUDA toolkit.
WHEEL_LIBRARIES = $$(.venv/bin/python -c 'import runpy; \
	print(*runpy.run_path("python/treadle/_libraries.py")["wheel_folders"](), sep=":")')
CTEST = LD_LIBRARY_PATH="$${LD_LIBRARY_PATH:+$$LD_LIBRARY_PATH:}$(WHEEL_LIBRARIES)" \
	ctest -j $(JOBS) --output-on-failure --no-tests=error
CPP_FILES = $(shell find $(wildcard bench examples include src tests) \
	-name '*.h' -o -name '*.c' -o -name '*.cpp' -o -name '*.cuh' -o -name '*.cu')

.PHONY: build demo test wheel check-wheel sanitize races fuzz lint format clean release-tree checked-tree
.NOTPARALLEL:

build: release-tree
	cmake --build build/release -j $(JOBS) --target treadle_python treadle_cli treadle_cc treadle_realm

demo: build
	.venv/bin/python examples/heat.py

test: build .venv/has-test
	cmake --build build/release -j $(JOBS)
	$(CTEST) --test-dir build/release
	.venv/bin/python -m pytest -q -n $(JOBS) --maxprocesses 8

# MPI and Clang stay the machine's own, as CUDA does, which is never linked.
wheel: build .venv/has-wheel
	rm -f dist/treadle-*.whl build/release/treadle-*.whl
	.venv/bin/pip wheel --quiet --no-deps --no-build-isolation \
		--config-settings=build-dir=build/release -w build/release .
	PATH="$(VENV)/bin:$$PATH" auditwheel repair -w dist build/release/treadle-*.whl \
		--exclude 'libmpi*' --exclude 'libclang-cpp*' --exclude 'libLLVM*'

check-wheel: wheel
	tools/check-wheel .venv/bin/python dist/treadle-*.whl

sanitize: checked-tree
	cmake --build build/checked -j $(JOBS) --target cpp_tests
	$(CTEST) --test-dir build/checked

races: .venv/has-test
	tools/install-packages tools/lint-packages.txt
	$(CONFIGURE) -B build/races -DCMAKE_BUILD_TYPE=Debug -DCMAKE_UNITY_BUILD=ON \
		-DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
		-DCMAKE_CXX_FLAGS_DEBUG=-gline-tables-only -DTREADLE_SANITIZE=thread
	cmake --build build/races -j $(JOBS) --target runtime_test
	build/races/tests/runtime_test

fuzz: .venv/has-base
	tools/install-packages tools/lint-packages.txt
	$(CONFIGURE) -B build/fuzz -DCMAKE_BUILD_TYPE=Debug -DCMAKE_UNITY_BUILD=ON -DTREADLE_PYTHON=OFF \
		-DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
		-DCMAKE_CXX_FLAGS_DEBUG="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS" \
		-DTREADLE_SANITIZE=address,undefined,fuzzer-no-link
	cmake --build build/fuzz -j $(JOBS) --target treadle_fuzz
	tests/fuzz/run build/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint: checked-tree .venv/has-lint
	clang-format-19 --dry-run --Werror $(CPP_FILES)
	.venv/bin/ruff format --check .
	.venv/bin/ruff check .
	MYPYPATH=python .venv/bin/mypy python/treadle bench examples tools
	run-clang-tidy-19 -quiet -j $(JOBS) -p build/checked '/build/checked/(bench|examples|src|tests)/|/src/python/'

format: .venv/has-lint
	tools/install-packages tools/lint-packages.txt
	clang-format-19 -i $(CPP_FILES)
	.venv/bin/ruff check --quiet --select I --fix .
	.venv/bin/ruff format .

clean:
	rm -rf build/release build/checked build/races build/fuzz dist .venv

# From here on, .venv/bin/python imports the package from the build folder.
release-tree: .venv/has-base
	$(CONFIGURE) -B build/release -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=$(UNITY)
	.venv/bin/python -c 'import os; print(os.path.abspath("build/release/python"))' \
		> "$$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/treadle.pth"

checked-tree: .venv/has-test
	tools/install-packages tools/lint-packages.txt
	$(CONFIGURE) -B build/checked -DCMAKE_BUILD_TYPE=Debug -DCMAKE_UNITY_BUILD=ON \
		-DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
		-DCMAKE_CXX_FLAGS_DEBUG="-gline-tables-only -D_GLIBCXX_ASSERTIONS" \
		-DTREADLE_SANITIZE=address,undefined

.venv/has-base: pyproject.toml tools/packages.txt tools/cc-packages.txt
	tools/install-packages tools/packages.txt $(if $(filter ON,$(WITH_CC)),tools/cc-packages.txt)
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"Treadle needs Python 3.11 or later: run make with PYTHON=/path/to/python")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	$(call pip_install,$(EXTRAS))

.venv/has-test .venv/has-lint .venv/has-wheel: .venv/has-%: .venv/has-base
	$(call pip_install,$*)

define pip_install
	.venv/bin/python tools/requirements.py $(1) > $@.txt
	.venv/bin/pip install --quiet --disable-pip-version-check -r $@.txt
	touch $@
endef
