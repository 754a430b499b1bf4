# Every path here is relative, so that a checkout may have spaces in its path.

PYTHON ?= python3
PROFILE ?= evaluation
OUT ?= results
RUNTIME ?= auto
UV ?= uv
INVENTORY ?= ansible/inventory.yml

BIN := .venv/bin
OPS := build/ops/bin
WITH_OPS := PATH="$$PWD/$(OPS):$$PATH" ANSIBLE_CONFIG="$$PWD/ansible/ansible.cfg"
ACTIONLINT_VERSION := 1.7.12
WITH_VENV := PATH="$$PWD/$(BIN):$$PATH"
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
# Folders count too, so that removing a file also rebuilds.
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(shell find cmake suites)
# Where `make sdk` installs, with no need for root.
USER_SDK_PREFIX = $${XDG_DATA_HOME:-$$HOME/.local/share}/sgxbench
# The SDK that a build would use. The stamp holds it, so that a change of SDK rebuilds.
SDK_IN_USE = $${SGX_SDK:-$$(ls -d "$(USER_SDK_PREFIX)/sgxsdk" 2>/dev/null || ls -d /opt/intel/sgxsdk 2>/dev/null)}
# The level that this CPU will pick, by the features that suites/harness/linux/cpu.cpp asks for.
cpu_lacks = $(filter-out $(shell $(CXX) -march=native -dM -E -xc++ /dev/null 2>/dev/null | cut -d' ' -f2),$(1:%=__%__))
HOST_LEVEL = $(if $(call cpu_lacks,AVX2 BMI BMI2 POPCNT),baseline,$(if $(call cpu_lacks,AVX512F AVX512BW AVX512DQ AVX512VL),avx2,avx512))
# Without SGX, only the smoke profile uses an enclave: a simulated one.
HOST_PARTS = $(HOST_LEVEL)$(if $(wildcard /dev/sgx*)$(filter smoke,$(PROFILE)), enclaves)
# The parts to build, or nothing for all of them.
BUILD_ONLY :=
FOR_CMAKE = SGX_SDK="$(SDK_IN_USE)" SGXBENCH_BUILD_ONLY="$(BUILD_ONLY)" $(WITH_VENV)
# pyproject.toml's build-dir, on a host that can measure.
CMAKE_FOLDER := build/py3-none-linux_x86_64
# Packages are installed uncompiled, so without a cache each start would compile them again.
unexport PYTHONDONTWRITEBYTECODE
# Recipes read these from the environment, where no character in them is special.
export PROFILE OUT RUNTIME SEED ROUNDS MINUTES PEERS LEVEL HOSTS NIGHTS PEER COMPILERS
export INVENTORY CHECK REBOOT LIMIT TAGS VAULT MICROCODE AUTHORS

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: test-compilers test-threads test-containers ops-tools provision rehearse check-inventory lint-ops
.PHONY: always help build build-for-host sdk hardware-check artifact artifact-host artifact-docker images figures test test-kernels test-python bench bench-detection bench-sweep bench-dashboard lint reference dist lock clean

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile
	@printf '\nmake artifact takes PROFILE=evaluation|smoke|quick|claims|paper, MINUTES=5, AUTHORS=FOLDER,\n'
	@printf '  OUT=results and RUNTIME=auto|host|docker\n'
	@printf 'make sdk takes SDK_SHA256=CHECKSUM, and perhaps SDK_URL and SDK_PREFIX\n'
	@printf 'make provision takes INVENTORY=FILE, CHECK=yes, REBOOT=yes, VAULT=ask|FILE, LIMIT=HOSTS and TAGS=ROLES\n'
	@printf 'make rehearse takes OUT=rehearsal, and MICROCODE=FOLDER, a clone of the microcode repository\n'

build: .venv/built ## Set up .venv, and build .venv/bin/sgxbench

# Only what measuring on this host needs. A checkout that has had all of it keeps all of it.
build-for-host: $(if $(wildcard .venv/built),.venv/built,.venv/built-for-host)

# Isolated, or the script's neighbours would hide modules of the standard library.
sdk: ## Download, check and install Intel's SGX SDK for this user
	@$(PYTHON) -I collector/sgxbench/host/sdk_install.py "$(USER_SDK_PREFIX)"

hardware-check: build ## On a host with SGX, try all that simulation cannot
	@$(BIN)/sgxbench hardware-check

# What can be refused is refused before the set-up, whose time counts towards MINUTES.
artifact: ## Test the claims in five minutes, and write OUT/results.db and OUT/report/index.html
	@[ -n "$$OUT" ] || { echo "OUT is empty: name a folder, such as OUT=results" >&2; exit 2; }
	@case "$$MINUTES" in 0* | *[!0-9]* | ?????*) \
		echo "bad MINUTES '$$MINUTES': give a whole number from 1 to 9999, such as MINUTES=15" >&2; exit 2 ;; esac
	@[ -z "$$MINUTES" ] || [ "$$PROFILE" = evaluation ] || { \
		echo "PROFILE '$$PROFILE' takes as long as it takes: leave out PROFILE, or MINUTES" >&2; exit 2; }
	@[ -z "$$AUTHORS" ] || { [ -d "$$AUTHORS" ] && (cd -- "$$AUTHORS" && find . -iname '*.csv' | grep -q .); } || { \
		echo "bad AUTHORS '$$AUTHORS': name a folder that holds the authors' CSV files (see ARTIFACT.md)" >&2; exit 2; }
	@began=$$(date +%s); runtime=$$(docker/choose-runtime $(CXX)) && \
	ARTIFACT_BEGAN=$$began $(MAKE) --no-print-directory "artifact-$$runtime"

# The seconds that an evaluation keeps for its report, and those that it gets however slow the set-up was.
REPORT_SECONDS = $(if $(AUTHORS),40,30)
LEAST_SECONDS := 60

# $(1) is the command, and $(2) and $(3) are OUT and AUTHORS as that command sees them.
# Status 1 is a failed case, and the cases that worked still deserve their report.
define measure_and_report
if [ -n "$$AUTHORS" ]; then \
	echo "Importing the authors' files" >&2; \
	$(1) import --authors --db "$(2)/results.db" -- "$(3)" >/dev/null || exit; \
fi; \
set --; \
if [ "$$PROFILE" = evaluation ]; then \
	now=$$(date +%s); \
	seconds=$$(($${MINUTES:-5} * 60 - (now - $${ARTIFACT_BEGAN:-$$now}) - $(REPORT_SECONDS))); \
	if [ $$seconds -lt $(LEAST_SECONDS) ]; then \
		seconds=$(LEAST_SECONDS); \
		echo "measuring needs $$seconds s, so with the set-up this takes more than $${MINUTES:-5} min" >&2; \
	fi; \
	set -- --seconds $$seconds; \
fi; \
$(1) run --profile "$$PROFILE" "$$@" --resume-or-start --db "$(2)/results.db" >&2; \
status=$$?; \
if [ $$status -le 1 ] && [ -s "$$OUT/results.db" ]; then \
	echo "Writing the report" >&2; \
	$(1) report --db "$(2)/results.db" --out "$(2)/report" >/dev/null || exit; \
	$(1) summary --db "$(2)/results.db" --out "$$OUT" --runtime "$$RUNTIME" --minutes "$${MINUTES:-5}" || exit; \
elif [ $$status = 130 ]; then \
	echo "the same make command goes on from there" >&2; \
fi; \
exit $$status
endef

artifact-host: build-for-host
	@$(call measure_and_report,$(BIN)/sgxbench,$$OUT,$$AUTHORS)

artifact-docker:
	@[ -n "$$IMAGE$$SDK_SHA256" ] || [ ! -e /dev/sgx_enclave ] || \
		echo "this host has SGX, but without SDK_SHA256 the image has no enclaves: see docs/lab/docker.md" >&2
	@[ -n "$$IMAGE" ] || IMAGE=$$(docker/build "suites$${SDK_SHA256:+-sgx}") || exit; \
	export IMAGE; \
	$(call measure_and_report,docker/sgxbench,/results,/authors)

images: ## Build the Docker images (see docs/lab/docker.md)
	@docker/build

figures: build-for-host ## Write OUT/figures, as PDF, SVG and CSV, from OUT/results.db; BARE=yes and TABLES=yes are for a paper
	@case "$$BARE" in '' | no) ;; yes) set -- --bare ;; *) echo "unknown BARE '$$BARE': choose from yes, no" >&2; exit 2 ;; esac; \
	case "$$TABLES" in '' | no) ;; yes) set -- "$$@" --latex ;; *) echo "unknown TABLES '$$TABLES': choose from yes, no" >&2; exit 2 ;; esac; \
	$(BIN)/sgxbench figures --db "$$OUT/results.db" --out "$$OUT/figures" "$$@"

ops-tools: build/ops/installed ## Install Ansible and its linters into build/ops

provision: check-inventory ops-tools ## Set up the hosts in INVENTORY (see docs/lab/operations.md)
	@set -- --inventory "$$INVENTORY"; \
	[ "$$CHECK" != yes ] || set -- "$$@" --check --diff; \
	case "$$REBOOT" in \
		yes) set -- "$$@" --extra-vars '{"lab_allow_reboot": true}' ;; \
		no) set -- "$$@" --extra-vars '{"lab_allow_reboot": false}' ;; \
	esac; \
	[ -z "$$LIMIT" ] || set -- "$$@" --limit "$$LIMIT"; \
	[ -z "$$TAGS" ] || set -- "$$@" --tags "$$TAGS"; \
	case "$$VAULT" in \
		'') ;; \
		ask) set -- "$$@" --ask-vault-pass ;; \
		*) set -- "$$@" --vault-password-file "$$VAULT" ;; \
	esac; \
	$(WITH_OPS) ansible-playbook "$$@" ansible/site.yml

REHEARSE = PYTHONPATH=tests/ansible $(OPS)/python tests/rehearsal/rehearse.py \
	$(if $(MICROCODE),--microcode "$$MICROCODE") --out=$(if $(filter file,$(origin OUT)),rehearsal,"$$OUT")

# Checked first, so that a missing program does not cost the wait for the build.
rehearse: ops-tools ## Try the whole lab on an emulated host (see docs/lab/rehearsal.md)
	@$(REHEARSE) --check
	@$(MAKE) --no-print-directory build
	@$(REHEARSE)

test: test-kernels test-python ## Set up and run every test, and say which were skipped
	@cat build/kernel-tests-skipped

test-kernels: build ## Test the kernels under the sanitizers
	$(WITH_VENV) tests/kernels/run

test-python: ops-tools build .venv/dev-installed ## Test the collector and the dashboard
	$(WITH_VENV) pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

test-containers: ops-tools build .venv/dev-installed ## Test the images and the roles on a Docker engine
	@export SGXBENCH_TEST_BASE_IMAGE=$${SGXBENCH_TEST_BASE_IMAGE:-debian:12-slim} SGXBENCH_TEST_SERVICES=1; \
	docker image inspect "$$SGXBENCH_TEST_BASE_IMAGE" >/dev/null 2>&1 || docker pull "$$SGXBENCH_TEST_BASE_IMAGE" || exit; \
	$(WITH_VENV) pytest tests/docker tests/ansible

test-compilers: build .venv/dev-installed ## Build with each of COMPILERS, and check the answers
	$(WITH_VENV) tests/compilers/run

test-threads: build .venv/dev-installed ## Check 16 and 32 threads on two emulated NUMA nodes
	$(WITH_VENV) tests/threads/run

bench: build .venv/engines-installed ## Time the joins, scans and queries beside their peers and the memory's bandwidth
	@$(BIN)/python benchmarks/peers/peers.py $(foreach part,$(PARTS),--part $(part)) $(if $(ROUNDS),--rounds "$$ROUNDS") $(if $(MINUTES),--minutes "$$MINUTES") $(if $(PEERS),--peers "$$PEERS") $(if $(LEVEL),--level "$$LEVEL")

bench-detection: build build/peers/installed ## Score the search for changes beside Apache Otava and ruptures
	$(BIN)/python benchmarks/detection/detection.py --peers build/peers/bin/python $(if $(SEED),--seed "$$SEED")

bench-sweep: build ## Score the sequential sweep and its forecast on simulated hosts
	$(BIN)/python benchmarks/sweeps/sweeps.py $(if $(SEED),--seed "$$SEED")

bench-dashboard: build ## Time the dashboard and the commands on a synthetic lab, beside the last release
	@$(BIN)/python benchmarks/dashboard/dashboard_bench.py $(foreach part,$(PARTS),--part $(part)) $(if $(HOSTS),--hosts "$$HOSTS") $(if $(NIGHTS),--nights "$$NIGHTS") $(if $(PEER),--peer "$$PEER")

lint: lint-ops build .venv/dev-installed ## Check format, types, imports and the C++
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(WITH_VENV) tests/kernels/lint

lint-ops: ops-tools $(OPS)/actionlint ## Check the playbooks and the workflows
	export $(WITH_OPS); cd ansible && ansible-lint --offline --strict
	$(OPS)/actionlint .github/workflows/*.yml
	$(OPS)/zizmor --offline .github

reference: build ## Write the generated pages of docs/reference again
	@$(BIN)/python docs/generate.py

NAME = sgxbench-$(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)

dist: ## Write the source archive to deposit, and its checksum, into dist/
	@[ -e .git ] || { echo "the archive is made from a git checkout, and this is not one" >&2; exit 2; }
	@git diff --quiet HEAD || { echo "uncommitted changes would be left out: commit them first" >&2; exit 2; }
	@mkdir -p dist
	@git archive --prefix=$(NAME)/ --output=dist/$(NAME).tar.gz HEAD
	@cd dist && sha256sum $(NAME).tar.gz > SHA256SUMS
	@echo dist/$(NAME).tar.gz

LOCK := $(UV) pip compile --quiet --universal --python-version 3.10 --no-annotate \
	--custom-compile-command 'make lock'

lock: ## Lock the dependencies in pyproject.toml again (needs uv)
	$(LOCK) pyproject.toml --group build --output-file requirements/build.txt
	$(LOCK) --group dev --constraint requirements/build.txt --output-file requirements/dev.txt
	$(LOCK) --group peers --output-file requirements/peers.txt
	$(LOCK) --group engines --constraint requirements/dev.txt --output-file requirements/engines.txt
	$(LOCK) --group ops --output-file requirements/ops.txt

clean: ## Remove .venv and all that was built; results stay
	rm -rf .venv build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

# A mistyped CHECK must not turn a dry run into a real one.
check-inventory:
	@[ -e "$$INVENTORY" ] || { echo "there is no inventory '$$INVENTORY': copy ansible/inventory.example.yml to ansible/inventory.yml and fill it in, or set INVENTORY" >&2; exit 2; }
	@case "$$CHECK" in '' | yes | no) ;; *) echo "unknown CHECK '$$CHECK': choose from yes, no" >&2; exit 2 ;; esac
	@case "$$REBOOT" in '' | yes | no) ;; *) echo "unknown REBOOT '$$REBOOT': choose from yes, no" >&2; exit 2 ;; esac

# Compiles while the packages arrive. The build goes on from there, and reports any error.
define head_start
[ "$$(uname -sm)" = "Linux x86_64" ] && [ ! -e $(CMAKE_FOLDER) ] && export CXX="$(CXX)" $(FOR_CMAKE) && \
cmake -S . -B $(CMAKE_FOLDER) -G "$${CMAKE_GENERATOR:-Ninja}" -DCMAKE_BUILD_TYPE=Release && \
cmake --build $(CMAKE_FOLDER)
endef

# The compiler is checked first, so that a missing one does not cost the wait for the packages.
# The pipe carries nothing: it runs two commands at once, and Ctrl-C stops both.
.venv/installed: requirements/build.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null || { \
		echo "'$(PYTHON)' is not Python 3.10 or later: install the package python3, or set PYTHON" >&2; exit 2; }
	@$(PYTHON) -c 'import ensurepip, venv' 2>/dev/null || { \
		echo "'$(PYTHON)' cannot make a virtual environment: install the package python3-venv" >&2; exit 2; }
	@[ "$$(uname -sm)" != "Linux x86_64" ] || $(CXX) --version >/dev/null 2>&1 || { \
		echo "there is no C++ compiler '$(CXX)': install the package g++, or set CXX" >&2; exit 2; }
	@echo "Installing Python packages into .venv, and compiling" >&2
	@[ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv
	@$(PIP) install --no-compile --constraint $< cmake ninja
	@{ $(head_start); } >/dev/null 2>&1 | $(PIP) install --no-compile --requirement $<
	@touch $@

.venv/dev-installed: requirements/dev.txt .venv/installed
	$(PIP) install --no-compile --requirement requirements/dev.txt
	@touch $@

.venv/engines-installed: requirements/engines.txt .venv/installed
	@$(PIP) install --requirement requirements/engines.txt
	@touch $@

# Otava pins another NumPy than ours, so the peers have an environment of their own.
build/peers/installed: requirements/peers.txt
	$(PYTHON) -m venv build/peers
	build/peers/bin/python -m pip --quiet --disable-pip-version-check install --no-compile --requirement $<
	@touch $@

build/ops/installed: requirements/ops.txt
	@echo "Installing Ansible into build/ops" >&2
	@$(PYTHON) -m venv build/ops
	@$(OPS)/python -m pip --quiet --disable-pip-version-check install --no-compile --requirement $<
	@touch $@

# Its makers publish no Python package.
$(OPS)/actionlint: | build/ops/installed
	@if command -v actionlint >/dev/null; then \
		ln -sf "$$(command -v actionlint)" $@; \
	elif command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix "$$PWD/build/actionlint" --channel conda-forge actionlint=$(ACTIONLINT_VERSION) && \
		ln -sf ../../actionlint/bin/actionlint $@; \
	elif command -v go >/dev/null; then \
		GOBIN="$$PWD/$(OPS)" go install github.com/rhysd/actionlint/cmd/actionlint@v$(ACTIONLINT_VERSION); \
	else \
		echo "actionlint is missing: put it on the PATH, or install Go or micromamba to fetch it" >&2; exit 2; \
	fi

.venv/sdk: .venv/installed always
	@sdk="$(SDK_IN_USE)"; [ -f $@ ] && [ "$$(cat $@)" = "$$sdk" ] || printf '%s\n' "$$sdk" > $@

# So that a checkout that has moved to another CPU is built for that one.
.venv/host: .venv/installed always
	@parts="$(HOST_PARTS)"; [ -f $@ ] && [ "$$(cat $@)" = "$$parts" ] || echo "$$parts" > $@

.venv/built-for-host: BUILD_ONLY = $(HOST_PARTS)
.venv/built-for-host: .venv/host

# The stamp takes the time of the start, so that an edit during the build is not missed.
.venv/built .venv/built-for-host: .venv/installed .venv/sdk $(BUILD_INPUTS)
	@echo "Building sgxbench$(if $(BUILD_ONLY), for this CPU ($(firstword $(BUILD_ONLY))))" >&2
	@touch $@.started
	@$(FOR_CMAKE) $(PIP) install --no-build-isolation --no-deps --editable .
	@$(BIN)/python -m compileall -q collector dashboard >&2
	@mv $@.started $@
