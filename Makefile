PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
SUDO := $(shell [ "$$(id -u)" = 0 ] || echo sudo)
COMPOSE ?= docker compose
export PYTHONPATH := model

# The programs that tests and the local stack run, as COMMAND:DEBIAN-PACKAGE.
STACK_PROGRAMS := redis-server:redis-server prometheus:prometheus
TEST_PROGRAMS := $(STACK_PROGRAMS) promtool:prometheus openssl:openssl git:git chromium:chromium

.PHONY: demo test lint stack up down secrets check-compose dashboards chaos bench model detector paper constraints

demo: .venv/base  ## Tag sample conversations as they arrive, with no Kafka or Redis
	$(BIN)/python examples/replay.py examples/conversations.jsonl | $(BIN)/illocute tag --readable -

test: lint  ## Run every check
	@$(call install,$(TEST_PROGRAMS))
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

stack: .venv/stack  ## Run a broker, Redis, Prometheus and the Procfile on loopback until Ctrl-C
	@$(call install,$(STACK_PROGRAMS))
	$(BIN)/python deploy/stack.py

up: secrets  ## Build and start the whole deployment with Docker
	$(COMPOSE) --file deploy/compose.yaml up --build --detach --wait

down:  ## Stop it, keeping its data
	$(COMPOSE) --file deploy/compose.yaml down

secrets:  ## Generate those that deploy/.env lacks
	$(PYTHON) deploy/make_secrets.py

check-compose:  ## Validate the Compose file, which needs Compose but no Docker engine
	env=$$(mktemp) && trap 'rm "$$env"' EXIT && $(PYTHON) deploy/make_secrets.py "$$env" >/dev/null && \
	$(COMPOSE) --file deploy/compose.yaml --env-file "$$env" config --quiet

dashboards: .venv/dev  ## Write Grafana's JSON from deploy/dashboards
	$(BIN)/python -m deploy.dashboards

chaos: .venv/dev  ## Kill things under load, and verify that nothing was lost
	@$(call install,$(STACK_PROGRAMS))
	$(BIN)/python -m tests.chaos.run $(CHAOS)

bench: .venv/dev  ## Time every interface beside a DistilBERT tagger, on the real chat in CHAT
	@$(call install,$(STACK_PROGRAMS))
	$(BIN)/python -m benchmarks $(or $(CHAT),$(error Set CHAT to the file that docs/performance.md describes)) $(PARTS)

model: .venv/dev  ## Rebuild the bundled chat model from the corpora in CORPORA
	$(BIN)/python -m chat.build $(corpora) build/chat
	test -f build/chat-teacher/model.json || $(BIN)/illocute train model/recipes/chat-teacher.toml -o build/chat-teacher
	$(BIN)/python -m chat.teach build/chat-teacher build/chat
	$(BIN)/illocute train model/recipes/chat.toml -o model/illocute/bundled/chat

detector: .venv/dev  ## Rebuild the bundled intent detector from the corpora in CORPORA
	$(BIN)/python -m intents.train $(corpora) model/illocute/bundled/intents

paper: .venv/dev  ## Train and score all that docs/accuracy.md reports, on the corpora in build/corpora
	$(BIN)/python -m paper.tables
	$(BIN)/python -m paper.few_shot

constraints:  ## Pin what is installed in .venv
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

corpora = $(or $(CORPORA),$(error Set CORPORA to the folder that docs/training.md describes))

.venv/base: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	@touch $@

.venv/stack .venv/dev: .venv/%: .venv/base
	$(PIP) --editable '.[$*]'
	@touch $@

define install
missing=$$(for pair in $1; do command -v $${pair%:*} >/dev/null || echo $${pair#*:}; done); \
[ -z "$$missing" ] || { \
	command -v apt-get >/dev/null || { echo "Please install:" $$missing; exit 1; }; \
	$(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $$missing; }
endef
