PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable
BUNDLE := onnx_models/turntrack_models/default
CREDIT := Trained on STAR (Mosig, Mehri and Kober 2020; github.com/RasaHQ/STAR; MIT licence).
NEED_CORPORA = $(if $(CORPORA),,$(error name the folder that holds the corpora: make $@ CORPORA=DIR))

.PHONY: demo test bench bundle install

demo: .venv/.base
	$(BIN)/turntrack demo $(ARGS)

install: .venv/.dev

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest $(ARGS)

bench: .venv/.bench
	$(NEED_CORPORA)
	$(BIN)/python -m benchmarks "$(CORPORA)/star/train.jsonl.gz" $(ARGS)

# --from keeps the states' ids and their model-written names.
bundle: .venv/.dev
	$(NEED_CORPORA)
	$(BIN)/turntrack train topics "$(CORPORA)/star/train.jsonl.gz" --dev "$(CORPORA)/star/dev.jsonl.gz" \
		--out $(BUNDLE) --credit "$(CREDIT)"
	$(BIN)/turntrack train states "$(CORPORA)/star/train.jsonl.gz" --from $(BUNDLE) --out $(BUNDLE) --credit "$(CREDIT)"

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) ".[$*]"
	@touch $@
