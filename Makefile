RECIPE ?= stack_heavy
BIN := .venv/bin
SETUP := pyproject.toml constraints.txt scripts/setup.sh
export PATH := $(PATH):$(CURDIR)/.tools/bin
# The shell reads these from the environment, so a path with spaces or quotes stays one word.
export RECIPE EPISODES BACKEND RENDERER WORKERS DEVICE ENVS OUT

.PHONY: dataset test test-isaac lint wheel-test bench bench-yield bench-learn bench-host bench-gpu lock

dataset: .venv/.runtime $(if $(filter isaaclab,$(BACKEND) $(RENDERER)),.venv/.isaac)
	@$(BIN)/blockfactory build "$$RECIPE" $(if $(EPISODES),--episodes "$$EPISODES") \
		$(if $(BACKEND),--backend "$$BACKEND") $(if $(WORKERS),--workers "$$WORKERS") $(if $(ENVS),--envs "$$ENVS") \
		$(if $(RENDERER),--renderer "$$RENDERER") $(if $(DEVICE),--device "$$DEVICE") $(if $(OUT),--out "$$OUT")

test: .venv/.dev
	$(BIN)/pytest

test-isaac: .venv/.dev .venv/.isaac
	$(BIN)/pytest -m isaac

# mypy and import-linter need the folders laid out as the package that they install as.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf .work/tree && mkdir -p .work/tree
	cp -Rp factory .work/tree/blockfactory && cp -Rp planner skills recipes .work/tree/blockfactory
	cd .work/tree && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p blockfactory
	cd .work/tree && ../../$(BIN)/lint-imports --config ../../pyproject.toml --no-cache

wheel-test: .venv/.runtime
	scripts/wheel-test.sh

bench: .venv/.runtime
	$(BIN)/python benchmarks/build_speed.py

bench-yield: .venv/.runtime
	$(BIN)/python benchmarks/skill_yield.py

bench-learn: .venv/.dev
	$(BIN)/python benchmarks/learnability.py

bench-host: .venv/.isaac
	$(BIN)/python benchmarks/host_cost.py

bench-gpu: .venv/.isaac
	$(BIN)/python benchmarks/gpu_speed.py $(if $(DEVICE),--device "$$DEVICE") $(if $(ENVS),--envs "$$ENVS") \
		$(if $(EPISODES),--episodes "$$EPISODES")

lock: .venv/.runtime
	uv pip compile --quiet --universal --python .venv --no-annotate --custom-compile-command "make lock" \
		--all-extras --group dev pyproject.toml constraints.in --output-file constraints.txt

.venv/.runtime: $(SETUP)
	@scripts/setup.sh --editable .
	@touch $@

.venv/.isaac: $(SETUP)
	@scripts/setup.sh --editable ".[isaaclab]"
	@touch .venv/.runtime $@

.venv/.dev: $(SETUP)
	@scripts/setup.sh --editable ".[lerobot]" --group dev
	@touch .venv/.runtime $@
