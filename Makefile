BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile
SETUP := pyproject.toml constraints.txt scripts/setup.sh
SETUP += $(shell [ "$$(cat .venv/.place 2>/dev/null)" = "$$(pwd -P)" ] || echo moved)
export PATH := $(PATH):$(CURDIR)/.tools/bin

RECIPE ?= stack_heavy
# In the environment these names often mean something else, so they count only after `make`.
COMMON_NAMES := WORKERS DEVICE ENVS RAY OUT REPO VERSION ADOPT MAJOR ALLOW_SHRINK REPLACE VALIDATION NO_CACHE PORT ROBOT
ignore = $(warning $1 in the environment is ignored; to use it, write it after `make`)$(eval $1 =)
$(foreach name,$(COMMON_NAMES),$(if $(filter environment,$(origin $(name))),$(call ignore,$(name))))
# The shell reads them from the environment, so a path with spaces or quotes stays one word.
export CASES RELEASED RECIPE RECORDINGS PRIMITIVE EPISODES BACKEND RENDERER GROW HOLDOUT $(COMMON_NAMES)
option = $(if $($1),$2 "$$$1")
YES := 1 yes Yes YES true True TRUE
NO := 0 no No NO false False FALSE
switch = $(if $(filter-out $(YES) $(NO),$($1)),$(error $1 is 1 or 0),$(if $(filter $(YES),$($1)),$2))
SPLITTING = $(call option,HOLDOUT,--holdout) $(call switch,VALIDATION,--validation)
BUILDING = $(if $(ROBOT),--set "robot=$$ROBOT") $(call option,EPISODES,--episodes) $(call option,BACKEND,--backend) $(call option,ENVS,--envs) \
	$(call option,RENDERER,--renderer) $(call option,WORKERS,--workers) $(call option,DEVICE,--device) \
	$(call option,OUT,--out) $(call option,RAY,--ray) $(call switch,NO_CACHE,--no-cache) \
	$(call switch,REPLACE,--replace) $(SPLITTING)
PUBLISHING = $(call option,REPO,--repo) $(call option,VERSION,--version) $(call switch,PRIVATE,--private) \
	$(call switch,DRY_RUN,--dry-run) $(call switch,ADOPT,--adopt) $(call switch,ALLOW_SHRINK,--allow-shrink)
EXPERIMENTING = --seeds 3 --steps 5000 --episodes "$${EPISODES:-360}" $(call option,WORKERS,--workers) \
	$(call option,OUT,--out)
COMMA := ,
KNOWN_EXTRAS := datasets gym isaaclab learn lerobot llm mcp openpi ray rl
WANTED_EXTRAS = $(subst $(COMMA), ,$(EXTRAS))
SIMULATORS = .venv/.runtime $(if $(filter isaaclab,$(BACKEND) $(RENDERER)),.venv/.isaac) $(if $(RAY),.venv/.ray)

.PHONY: dataset studio install publish release hub-check test test-slow test-isaac test-v21 lint wheel-test lock moved
.PHONY: experiment-mixture experiment-left-right train-primitive
.PHONY: bench bench-yield bench-plan bench-scale bench-kills bench-learn bench-vision bench-host bench-gpu
.PHONY: bench-controllers bench-requests bench-studio bench-real bench-twin bench-recover bench-act

dataset: $(SIMULATORS)
	@$(BIN)/blockfactory build "$$RECIPE" $(BUILDING)

studio: .venv/.llm
	@$(BIN)/blockfactory studio $(call option,PORT,--port)

install:
	$(if $(filter-out $(KNOWN_EXTRAS),$(WANTED_EXTRAS)),$(error EXTRAS takes any of: $(KNOWN_EXTRAS)))
	@scripts/setup.sh --editable ".[$(subst $() ,$(COMMA),$(strip $(WANTED_EXTRAS)))]" \
		$(if $(filter isaaclab,$(WANTED_EXTRAS)),--excludes scripts/excluded.txt)
	@touch .venv/.runtime

publish: .venv/.runtime
	@$(BIN)/blockfactory publish "$${OUT:-$$RECIPE}" $(SPLITTING) $(PUBLISHING)

release: $(SIMULATORS)
	@$(BIN)/blockfactory release "$$RECIPE" $(BUILDING) $(PUBLISHING) $(call option,GROW,--grow) \
		$(call switch,MAJOR,--major)

experiment-mixture: .venv/.learn
	@$(BIN)/blockfactory experiment balanced stack_heavy $(EXPERIMENTING) --problems 120

experiment-left-right: .venv/.learn
	@$(BIN)/blockfactory experiment whole_table left_to_right $(EXPERIMENTING) --holdout right --problems 200

train-primitive: $(SIMULATORS) .venv/.rl
	@$(BIN)/blockfactory train-primitive "$$PRIMITIVE" $(call option,OUT,--out) $(call option,BACKEND,--backend) \
		$(call option,DEVICE,--device) $(call option,ENVS,--envs) $(call option,WORKERS,--workers)

hub-check: .venv/.dev
	@$(BIN)/python scripts/hub_check.py "$$REPO"

test: .venv/.dev
	$(PYTEST)

test-slow: .venv/.dev
	$(PYTEST) -m slow

test-isaac: .venv/.dev .venv/.isaac
	BLOCKFACTORY_TEST_DEVICE="$$DEVICE" $(PYTEST) -m isaac

test-v21: .venv/.dev .venv/.v21
	$(BIN)/pytest -m v21 tests/dataset

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

wheel-test: .venv/.runtime
	scripts/wheel-test.sh

bench: .venv/.dev
	$(BIN)/python -m benchmarks.speed $(call option,CASES,--cases) $(call option,EPISODES,--episodes) \
		$(call option,RELEASED,--released) $(call option,OUT,--out)

bench-yield: .venv/.runtime
	$(BIN)/python benchmarks/skill_yield.py $(call option,ROBOT,--robot)

bench-real: .venv/.learn
	$(BIN)/python benchmarks/real_replay.py "$$RECORDINGS"

bench-twin: .venv/.dev
	$(BIN)/python benchmarks/real_twin.py "$$RECORDINGS"

bench-plan: .venv/.runtime
	$(BIN)/python benchmarks/planning_speed.py

bench-controllers: $(SIMULATORS)
	$(BIN)/python benchmarks/controllers.py $(call option,BACKEND,--backend) $(call option,DEVICE,--device)

bench-scale: .venv/.runtime
	$(BIN)/python benchmarks/scaling.py

bench-kills: .venv/.runtime
	$(BIN)/python benchmarks/random_kills.py

bench-requests: .venv/.dev
	$(BIN)/python benchmarks/everyday_requests.py tests/playground/requests/*.yaml

bench-studio: .venv/.dev
	$(BIN)/python benchmarks/studio_speed.py

bench-recover: .venv/.learn
	$(BIN)/python benchmarks/recoveries/main.py $(call option,WORKERS,--workers) $(call option,OUT,--out)

bench-learn: .venv/.learn
	$(BIN)/python benchmarks/learnability.py

bench-act: .venv/.dev
	$(BIN)/python benchmarks/stock_policy.py

bench-vision: .venv/.learn
	$(BIN)/python benchmarks/vision/main.py

bench-host: .venv/.isaac
	$(BIN)/python benchmarks/host_cost.py

bench-gpu: .venv/.isaac
	$(BIN)/python benchmarks/gpu_speed.py $(call option,DEVICE,--device) $(call option,ENVS,--envs) \
		$(call option,EPISODES,--episodes)

lock: .venv/.runtime
	uv pip compile --quiet --universal --python .venv --no-annotate --custom-compile-command "make lock" \
		--all-extras --group dev --excludes scripts/excluded.txt pyproject.toml constraints.in \
		--output-file constraints.txt
	uv pip compile --quiet --universal --python .venv --no-annotate --custom-compile-command "make lock" \
		scripts/lerobot-v21.in --output-file scripts/lerobot-v21.txt

.venv/.runtime: $(SETUP)
	@scripts/setup.sh --editable .
	@touch $@

.venv/.isaac: $(SETUP)
	@scripts/setup.sh --editable ".[isaaclab]" --excludes scripts/excluded.txt
	@touch .venv/.runtime $@

.venv/.ray: $(SETUP)
	@scripts/setup.sh --editable ".[ray]"
	@touch .venv/.runtime $@

.venv/.learn: $(SETUP)
	@scripts/setup.sh --editable ".[learn]"
	@touch .venv/.runtime $@

.venv/.llm: $(SETUP)
	@scripts/setup.sh --editable ".[llm,mcp]"
	@touch .venv/.runtime $@

.venv/.rl: $(SETUP)
	@scripts/setup.sh --editable ".[rl]"
	@touch .venv/.runtime $@

# The last LeRobot that reads v2.1 needs older libraries than ours, and so an environment of its own.
.venv/.v21: scripts/lerobot-v21.txt | .venv/.runtime
	uv venv --quiet --clear --python $(BIN)/python .venv/lerobot-v21
	uv pip install --quiet --python .venv/lerobot-v21 --no-deps --requirements scripts/lerobot-v21.txt
	@touch $@

.venv/.dev: $(SETUP)
	@scripts/setup.sh --editable ".[datasets,gym,learn,lerobot,llm,mcp,openpi,ray,rl]" --group dev
	@touch .venv/.runtime .venv/.learn .venv/.llm .venv/.ray .venv/.rl $@
