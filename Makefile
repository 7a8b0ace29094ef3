PYTHON ?= python3
# PyMC-Marketing needs Python 3.12 or later.
PYTHON_MMM ?= python3.12
EXTRAS := dev,pymc,arviz,parquet,dask

.PHONY: demo test test-mmm bench clean

demo: .venv-demo/ready
	.venv-demo/bin/geotbr demo

test: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-mmm: .venv-mmm/ready
	.venv-mmm/bin/pytest tests/mmm/check_pymc_marketing.py

bench: .venv/ready
	.venv/bin/python -m compileall -q src
	.venv/bin/python benchmarks/speed.py

clean:
	rm -rf .venv .venv-demo .venv-mmm

# $(call environment,interpreter,what to install)
define environment
	$(1) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet uv
	$(@D)/bin/uv pip install --quiet --compile-bytecode --python $(@D)/bin/python $(2)
	touch $@
endef

.venv-demo/ready: pyproject.toml
	$(call environment,$(PYTHON),--editable .)

.venv/ready: pyproject.toml
	$(call environment,$(PYTHON),--editable '.[$(EXTRAS)]')

.venv-mmm/ready: pyproject.toml
	$(call environment,$(PYTHON_MMM),--editable . 'pymc-marketing>=1.3' pytest hypothesis)
