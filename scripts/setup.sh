#!/bin/sh
# Makes .venv with Python 3.12 and the locked dependencies. Arguments go to `uv pip install`.
set -eu
cd "$(dirname "$0")/.."
PATH="$PATH:$PWD/.tools/bin"

install_uv() {
    wanted=$(grep -o '^uv==[^ ]*' constraints.txt)
    echo "Installing $wanted into .tools" >&2
    python3 -m pip install --quiet --disable-pip-version-check --no-compile --target .tools "$wanted" 2>/dev/null &&
        return
    if command -v curl >/dev/null; then
        curl -LsSf "https://astral.sh/uv/${wanted#uv==}/install.sh" | UV_UNMANAGED_INSTALL="$PWD/.tools/bin" sh
    fi
    command -v uv >/dev/null && return
    echo "Could not install uv with pip or curl. Install it (https://docs.astral.sh/uv/) and try again." >&2
    exit 1
}

# Prints a Python 3.12 from PATH or pyenv, or else the bare version, which makes uv fetch one.
find_python() {
    for python in python3.12 python3 "${PYENV_ROOT:-$(pyenv root 2>/dev/null || echo "$HOME/.pyenv")}"/versions/3.12*/bin/python; do
        "$python" -c 'import sys; sys.version_info[:2] == (3, 12) or sys.exit(1); print(sys.executable)' 2>/dev/null && return
    done
    echo 3.12
}

command -v uv >/dev/null || install_uv
# An environment holds absolute paths, so one that was moved is made again.
if ! .venv/bin/python -c '' 2>/dev/null || [ "$(cat .venv/.place 2>/dev/null)" != "$(pwd -P)" ]; then
    uv venv --quiet --clear --python "$(find_python)" .venv
    pwd -P >.venv/.place
fi
echo "Installing dependencies into .venv" >&2
# Bytecode is compiled now because PYTHONDONTWRITEBYTECODE, common on servers, would slow every start.
.venv/bin/python -m compileall -q src &
# Without a pip of its own, `pip install` in the activated environment would go to another Python.
uv pip install --quiet --python .venv --constraints constraints.txt pip "$@"
wait $!
# Commands import next to nothing of these, which are over half of all the source.
unused='tests|pip|OpenGL|fontTools|pygments/lexers|scipy/(stats|signal|integrate|interpolate|io)|numba/cuda'
unused="$unused|mujoco/(introspect|experimental|usd)|huggingface_hub/(cli|inference)|pydantic/v1"
# Some packages hold templates that are no valid Python.
find .venv/lib -name '*.py' | grep -Ev "/($unused)/" | tr '\n' '\0' |
    xargs -0 -n 100 -P "$(getconf _NPROCESSORS_ONLN)" .venv/bin/python -S -W ignore -m compileall -qq || true
