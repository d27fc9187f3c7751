"""Names the command that installs a missing extra."""

from importlib.util import find_spec

from blockfactory.errors import InputError

_MODULES = {
    "datasets": ("datasets",),
    "gym": ("gymnasium",),
    "learn": ("torch",),
    "lerobot": ("lerobot", "torch"),
    "llm": ("anthropic", "openai"),
    "mcp": ("mcp",),
    "openpi": ("msgpack", "websockets"),
    "ray": ("ray",),
    "rl": ("rsl_rl", "torch"),
}


def require_extra(extra: str, purpose: str) -> None:
    """Raises `InputError` if an optional extra is not installed. `purpose` names what needs it."""
    if not all(map(find_spec, _MODULES[extra])):
        raise InputError(
            f"{purpose} needs the {extra} extra. In a clone of blockfactory, run"
            f" `make install EXTRAS={extra}`. In an environment of your own that has blockfactory, run"
            f' `pip install "blockfactory[{extra}]"`.'
        )
