"""Turns `like: DATASET` into the keys that it stands for."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from blockfactory.errors import InputError
from blockfactory.recipe.faults import within
from blockfactory.recipe.layers import as_typed
from blockfactory.recipe.like import MAX_INFO, VECTORS, Like
from blockfactory.recipe.node import Node
from blockfactory.recipe.outputs import CAMERA_PREFIX, CAMERAS
from blockfactory.recipe.real_dataset import RealDataset
from blockfactory.recipe.text import printable
from blockfactory.skills.ranges import Fault, read_number, shown, suggestion

_FRANKA, _ON_HAND = "franka|panda|fr3", "wrist|hand|gripper"
# For cameras beyond `front` and `wrist`, in turn.
_PLACES = {
    "world": [(0.55, -0.85, 0.55), (0.55, 0.85, 0.55), (0.7, 0.0, 1.0), (1.1, -0.6, 0.5), (1.1, 0.6, 0.5)],
    "hand": [(-0.07, 0.0, 0.03)],
}
_log = logging.getLogger("blockfactory")


def with_like(root: Node, folders: Mapping[str, Path], sources: Sequence[str]) -> Node:
    """`sources` are the recipe's files and overrides, those that win last."""
    if (typed := root.find(["like", "dataset"])) is None or not isinstance(typed.value, str):
        return root
    assert isinstance(root.value, dict)
    own = root.value["like"].value
    assert isinstance(own, dict)
    if unknown := sorted(own.keys() - {"dataset", "robot", "info"}):
        raise root.error(["like", unknown[0]], f"unknown key; {suggestion(unknown[0], ['dataset', 'robot'])}")
    try:
        real = RealDataset(typed.value, folders.get(typed.place.source, Path()))
        like = _like(real, str(own["robot"].value) if "robot" in own else "")
        space = root.find(["action_space"])
        is_joint = not (space and space.value) or str(space.value).strip().casefold() == "joint"
        if is_joint:
            like.check_action_space("joint")  # names tell more than the numbers below
        doubts = [real.check_values(is_joint)]
    except InputError as error:
        raise typed.place.error(["like"], f"{shown(typed.value)} {error}") from None
    except Fault as fault:
        raise typed.place.error(["like"], str(fault)) from None
    matcher = _Matcher(root, typed, sources[sources.index(typed.place.source) :])
    keys = {
        "like": as_typed({"info": like.info}, typed.place),
        "fps": matcher.agreed(int(like.fps), "fps"),
        "video": matcher.within({"codec": matcher.agreed(like.codec, "video", "codec")}, "video"),
        "include": matcher.no_extras(),
        "cameras": matcher.cameras(like.sizes),
    }
    if not ((gripper := root.find(["gripper"])) and gripper.value):
        found, doubt = _gripper(real)
        keys["gripper"] = as_typed(found, typed.place)
        doubts.append(doubt)
    for doubt in filter(None, (*doubts, *matcher.doubts)):
        _log.warning("warning: like %s: %s", printable(shown(typed.value)), printable(doubt))
    return replace(root, value=root.value | keys)


def _like(real: RealDataset, robot: str) -> Like:
    kind = real.info.get("robot_type")
    if kind and not re.search(_FRANKA, f"{kind} {robot}", re.IGNORECASE):
        raise InputError(
            f"is of another robot: its robot_type is {shown(kind)}, and blockfactory has a Franka. If that"
            " names one, write `like: {dataset: ..., robot: franka}`"
        )
    text = json.dumps({key: real.info.get(key) for key in ("fps", "robot_type", "features")})
    if len(text) > MAX_INFO:
        raise InputError(f"declares features of more than {MAX_INFO:,} characters, which is the limit")
    with within():
        return Like(info=text)


def _gripper(real: RealDataset) -> tuple[dict[str, Any], str | None]:
    strokes = [real.stroke(key) for key in VECTORS]
    state, action = ({"open": each[0], "closed": each[1]} if each else {} for each in strokes)
    if state and action:
        return state | ({"action": action} if action != state else {}), None
    fix = "If its own differs, set it, as in `gripper: {open: 0.08, closed: 0}`"
    return {}, f"its numbers do not show the gripper's range, so 0 is open here and 1 closed. {fix}"


class _Matcher:
    """What the recipe inherits gives way. What was typed with `like`, or over it, must agree."""

    def __init__(self, root: Node, like: Node, later: Sequence[str]) -> None:
        self.doubts: list[str] = []
        self._root, self._place, self._later = root, like.place, later

    def agreed(self, value: int | str, *keys: str) -> Node:
        if (node := self._typed(*keys)) and not _is_same(node.value, value):
            raise node.place.error(keys, f"the dataset under `like` has {value}; remove this key")
        return as_typed(value, self._place)

    def within(self, values: dict[str, Node], *keys: str) -> Node:
        node = self._root.find(keys)
        return Node((node.value if node and isinstance(node.value, dict) else {}) | values, self._place)

    def no_extras(self) -> Node:
        if node := self._typed("include"):
            raise node.place.error(
                ["include"], "a dataset that is `like` another has its columns and no more"
            )
        return Node(None, self._place)

    def cameras(self, sizes: Mapping[str, tuple[int, int]]) -> Node:
        node = self._root.find(["cameras"])
        typed = node.value if node and isinstance(node.value, dict) else {}
        names = self._by_hand(typed, sizes)
        free = [n for n in dict.fromkeys([*CAMERAS, *typed]) if n not in names.values()]
        free = [name for name in free if name not in typed or typed[name].value is not None]
        for key in sizes.keys() - names.keys():
            if (name := key.removeprefix(CAMERA_PREFIX)) in free:
                names[key] = free.pop(free.index(name))
        cameras = dict.fromkeys(CAMERAS, Node(None, self._place))
        places = {mount: iter(each) for mount, each in _PLACES.items()}
        for key, (width, height) in sizes.items():
            mount, added = "hand" if re.search(_ON_HAND, key, re.IGNORECASE) else "world", {}
            if key not in names and (usual := "wrist" if mount == "hand" else "front") in free:
                names[key] = free.pop(free.index(usual))
            elif key not in names:
                names[key], added = (
                    f"view{list(sizes).index(key) + 1}",
                    self._added(key, mount, places[mount]),
                )
            at = "cameras", names[key]
            own = {"width": self.agreed(width, *at, "width"), "height": self.agreed(height, *at, "height")}
            given = {name: as_typed(value, self._place) for name, value in (added | {"key": key}).items()}
            cameras[names[key]] = self.within(own | given, *at)
        for name in free:
            if name in typed and (node := self._typed("cameras", name)):
                fix = f"give it the `key` of one ({', '.join(sizes)}), or remove it"
                raise node.place.error(
                    ["cameras", name], f"the dataset under `like` has no such camera; {fix}"
                )
        return Node(cameras, self._place)

    def _by_hand(self, typed: Mapping[str, Node], sizes: Mapping[str, Any]) -> dict[str, str]:
        names: dict[str, str] = {}
        for name in typed:
            if (node := self._root.find(["cameras", name, "key"])) and node.value:
                key = CAMERA_PREFIX + str(node.value).strip().removeprefix(CAMERA_PREFIX)
                if key in sizes and key not in names:
                    names[key] = name
                elif self._typed("cameras", name, "key"):
                    cause = "another camera has that key" if key in names else suggestion(key, sizes)
                    raise node.place.error(["cameras", name, "key"], f"not a free camera of `like`; {cause}")
        return names

    def _added(self, key: str, mount: str, places: Any) -> dict[str, Any]:
        fix = f"add a camera with its `position` and `key: {key.removeprefix(CAMERA_PREFIX)}`"
        if (position := next(places, None)) is None:
            raise self._place.error(["like"], f"there is no default place left for {key}; {fix}")
        self.doubts.append(f"{key} is filmed from {list(position)} in the {mount}'s frame. To choose, {fix}")
        return {"mount": mount, "position": position}

    def _typed(self, *keys: str) -> Node | None:
        node = self._root.find(keys)
        return node if node and node.value and node.place.source in self._later else None


def _is_same(typed: Any, value: int | str) -> bool:
    try:
        return (
            read_number(typed, whole=True) if isinstance(value, int) else str(typed).strip().casefold()
        ) == value
    except Fault:
        return False
