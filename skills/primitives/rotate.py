"""Lifts the held block a little, turns it about the vertical, and sets it down where it was."""

from blockfactory.skills.primitives.place import Place


class Rotate(Place):
    name = "rotate"
    in_place = True
