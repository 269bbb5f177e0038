PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint settings

demo: $(VENV)/has-base
	$(BIN)/heeler demo

# Training tests need PyTorch, which is large: they skip without it, except in CI.
test: $(VENV)/has-test $(if $(filter true,$(CI)),$(VENV)/has-train)
	$(BIN)/pytest -n auto

lint: $(VENV)/has-lint $(VENV)/has-train
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

settings: $(VENV)/has-base
	$(BIN)/python -m heeler.core.config.reference > docs/settings.md

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

.PRECIOUS: $(VENV)/has-%
$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	@touch $@
