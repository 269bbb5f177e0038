PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export HEELER_TOOLS ?= $(abspath ../shared/tools)
export HEELER_ROS ?= $(abspath $(VENV)/ros)
EXTRAS := $(VENV)/has-train $(VENV)/has-sim3d $(VENV)/has-cluster

.PHONY: demo test test-slow score score-quick lint ros settings install-check

demo: $(VENV)/has-base
	$(BIN)/heeler demo

# The extras and ROS are large: the tests that need them skip without them, except in CI.
test test-slow: $(VENV)/has-test $(if $(filter true,$(CI)),$(EXTRAS) ros)

test:
	$(BIN)/pytest -n auto -m "not slow"

test-slow:
	$(BIN)/pytest -n auto -m slow

# ROWS="field 'cases/stop*'" picks rows.
score score-quick: $(VENV)/has-pyrvo
	$(BIN)/python benchmarks/score.py $(if $(filter score-quick,$@),--quick) $(ROWS)

lint: $(VENV)/has-lint $(EXTRAS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# A real rclpy for the tests, in a venv of its own. It needs cmake and a C++ compiler.
ros: $(HEELER_ROS)/is-built

$(HEELER_ROS)/is-built: | $(BIN)/pip
	PATH="$(abspath $(BIN)):$$PATH" "$(HEELER_TOOLS)/ros2_venv.sh" "$(HEELER_ROS)"
	@touch $@

settings: $(VENV)/has-base
	$(BIN)/python -m heeler.core.config.reference > docs/settings.md

install-check:
	tests/install/check.sh wheel $(PYTHON)
	tests/install/check.sh git $(PYTHON)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# The referee's crowds. It needs none of the packages that pyrvo asks for.
$(VENV)/has-pyrvo: $(VENV)/has-base
	$(BIN)/pip install --quiet --no-deps pyrvo==0.4.3
	@touch $@

.PRECIOUS: $(VENV)/has-%
$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	@touch $@
