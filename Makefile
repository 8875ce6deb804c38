PYTHON ?= python3
BIN := .venv/bin
# Programs from conda-forge that some tests run. Without micromamba, those tests skip.
TOOLS := $(if $(shell command -v micromamba),$(patsubst %,.tools/%/ready,llama-8646 llama-9222 actions github hip vulkan python))
TOOLS += $(if $(shell command -v nvcc),,$(if $(shell command -v micromamba),.tools/cuda/ready))
TOOLS += $(if $(shell command -v apt-get),.tools/debian/ready)

.PHONY: demo quick test lint lock

demo: .venv/installed
	$(BIN)/kerneldelta demo

quick: .venv/installed-dev
	QUICK_TESTS=1 $(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -rfE -m "not alone and not slow"

test: lint $(TOOLS)
	$(BIN)/python -m compileall -q bot
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal -m "not alone"
	$(BIN)/python -m pytest -m alone

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# What the action installs, with setuptools to build pyhip. Needs uv.
lock:
	echo setuptools | uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --extra hip --upgrade \
		--custom-compile-command "make lock" --output-file requirements.lock pyproject.toml -

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

CREATE = micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$(CURDIR)/$(@D)"

.tools/llama-%/ready:
	$(CREATE) "llama.cpp=$*=cpu*"
	touch $@

.tools/actions/ready:
	$(CREATE) act actionlint
	touch $@

.tools/github/ready:
	$(CREATE) nodejs=24
	PATH="$(CURDIR)/$(@D)/bin:$$PATH" npm install --silent --ignore-scripts --prefix $(@D)/npm \
		@octokit/openapi@24.0.0 emulate@0.12.2
	cd $(@D) && PATH="$(CURDIR)/$(@D)/bin:$$PATH" npm pack --silent mermaid@11.12.0 && \
		tar xzf mermaid-*.tgz --strip-components=2 package/dist/mermaid.min.js && rm mermaid-*.tgz
	touch $@

.tools/hip/ready:
	$(CREATE) hip-runtime-amd=6.3.3
	touch $@

.tools/cuda/ready:
	$(CREATE) cuda-nvcc=13.0
	touch $@

.tools/vulkan/ready:
	$(CREATE) mesa-lavapipe=26.2.3
	touch $@

.tools/python/ready:
	$(CREATE) python=3.12 pytorch-cpu=2 numpy pandas matplotlib-base pytest-benchmark pip
	$(@D)/bin/python -m pip install --quiet triton==3.6.0
	touch $@

.tools/debian/ready: .ci/fetch-debian-ggml
	.ci/fetch-debian-ggml $(@D)
