#!/bin/sh
# Builds the wheel, installs it with no extras, and builds for each robot outside the checkout.
set -eu
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# By way of the source distribution, so that files which it lacks are missed here too.
uv build --quiet --python .venv --out-dir "$scratch/dist"
uv venv --quiet --python .venv/bin/python "$scratch/venv"
# Without the lock, for the newest versions that the wheel allows: those are what pip gives its users.
uv pip install --quiet --python "$scratch/venv" --compile-bytecode "$scratch"/dist/*.whl

cd "$scratch"
export BLOCKFACTORY_CACHE="$scratch/cache" BLOCKFACTORY_PREPARED="$scratch/prepared"
venv/bin/python -c 'import importlib.util, sys; sys.exit(importlib.util.find_spec("torch") and "torch got installed")'
venv/bin/blockfactory build smoke --workers 1  # each worker would compile the kernels
# Kernels and meshes that were stored must give the bytes that fresh ones gave.
venv/bin/blockfactory build smoke --workers 1 --no-cache --out out/again >/dev/null
diff -r out/smoke out/again
venv/bin/blockfactory verify out/smoke --replay
for recipe in so101_pick_place droid_pick_place; do
    venv/bin/blockfactory build $recipe --episodes 1 --workers 1
    venv/bin/blockfactory verify out/$recipe --replay
done

# The studio's page must have come along whole.
diff -r "$checkout/src/blockfactory/studio/static" venv/lib/python3*/site-packages/blockfactory/studio/static
