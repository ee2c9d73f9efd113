PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable
BUNDLE := onnx_models/turntrack_models/default
STATES_CREDIT := Trained on STAR (Mosig, Mehri and Kober 2020; github.com/RasaHQ/STAR; MIT licence).
TOPICS_CREDIT := Trained on STAR (Mosig, Mehri and Kober 2020; MIT licence), MultiWOZ 2.1 (Budzianowski et al. 2018; \
	Eric et al. 2020; MIT licence), CLINC150 (Larson et al. 2019; CC BY 3.0) and model-written calls.
NEED_CORPORA = $(if $(CORPORA),,$(error name the folder that holds the corpora: make $@ CORPORA=DIR))
LOWEST := .venv-lowest

.PHONY: demo lint quick test bench soak encoder signals bundle install lowest voice

demo: .venv/.base
	$(BIN)/turntrack demo $(ARGS)

install: .venv/.dev

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# Under PYTHONDONTWRITEBYTECODE, each test's process would otherwise compile the source.
PYTEST := $(BIN)/python -m compileall -q stream training && $(BIN)/pytest --dist worksteal

quick: lint
	$(PYTEST) --numprocesses 2 -m "not slow" $(ARGS)

# Three processes keep two cores busy, since the Kafka tests wait much of the time.
test: lint
	$(BIN)/mypy
	$(PYTEST) --numprocesses 3 $(ARGS)

bench: .venv/.bench
	$(NEED_CORPORA)
	$(BIN)/python -m benchmarks "$(CORPORA)/star/train.jsonl.gz" $(ARGS)
	$(BIN)/python -m benchmarks "$(CORPORA)/switchboard/train.jsonl.gz" --parts long_calls

soak: .venv/.dev
	$(BIN)/python -m benchmarks.soak $(if $(CORPORA),"$(CORPORA)/star/train.jsonl.gz") $(ARGS)

# The shipped sentence encoder, and then all that is built on it.
encoder: .venv/.dev
	$(NEED_CORPORA)
	$(BIN)/python onnx_models/encoder.py "$(CORPORA)"
	$(MAKE) signals bundle

signals: .venv/.dev
	$(NEED_CORPORA)
	$(BIN)/python -m signals.train "$(CORPORA)"
	$(BIN)/turntrack train signals "$(CORPORA)/star/train.jsonl.gz" --out $(BUNDLE)

# Training into the bundle keeps its states' ids and names, which users' rules refer to.
bundle: .venv/.dev
	$(NEED_CORPORA)
	$(BIN)/python onnx_models/shipped_calls.py "$(CORPORA)" build/shipped.jsonl
	$(BIN)/turntrack train topics build/shipped.jsonl --dev "$(CORPORA)/star/dev.jsonl.gz" --epochs 24 \
		--out $(BUNDLE) --credit "$(TOPICS_CREDIT)"
	$(BIN)/turntrack train states "$(CORPORA)/star/train.jsonl.gz" --out $(BUNDLE) --credit "$(STATES_CREDIT)"

# Tries the lowest versions that pyproject.toml allows: first without extras, and then with those for training.
lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable .
	cd $(LOWEST) && bin/turntrack samples && bin/turntrack track calls.jsonl --rules rules.toml --out updates.csv
	cd $(LOWEST) && bin/python -c "import turntrack.kafka.worker.agent, turntrack.monitor.kafka.live"
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[train]"
	cd $(LOWEST) && bin/turntrack learn calls.jsonl --out model

# Checks the examples for LiveKit and Pipecat against those libraries.
voice: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) .venv-voice
	$(BIN)/uv pip install --quiet --python .venv-voice --editable ".[voice]"
	.venv-voice/bin/pytest --noconftest tests/test_voice_examples.py

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) ".[$*]"
	@touch $@
