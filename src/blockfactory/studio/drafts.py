"""A recipe as it stands in the editor: opening, checking and saving it."""

import os
import re
from collections.abc import Container
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blockfactory.dataset.write.staging import check_outside_datasets
from blockfactory.errors import InputError
from blockfactory.recipe.files import shipped_recipes, source_name
from blockfactory.recipe.load import load_draft, typed_draft
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.naming import recipe_name
from blockfactory.recipe.source import Source
from blockfactory.recipe.yaml.node import Node
from blockfactory.recipe.yaml.text import MAX_BYTES, TOO_LARGE, read_text
from blockfactory.runtime.files import write_file
from blockfactory.runtime.fingerprint import digest
from blockfactory.studio.folders import YAML, Folders, checked_name

_NEW = "description: My recipe.\nepisodes: 100\nskills:\n  stack: 1\n"
_REMEMBERED = 64  # recipes that passed the slow checks


class Draft(BaseModel):
    """A recipe's text in the editor, which may be unsaved or invalid."""

    source: str  # a shipped recipe's name or a file's path; empty for a new one
    text: str


class SaveDraftRequest(Draft):
    """A request to write a draft to its own file, or to a new one."""

    stamp: str | None  # of the version that it may replace
    name: str | None = None  # of a new file, beside the old one


class DraftError(InputError):
    """A fault in a draft, with its line in the editor if that is known."""

    def __init__(self, message: str, line: int | None) -> None:
        super().__init__(message)
        self.line = line


class Drafts:
    """The editor's operations on recipes. Each request brings the draft's text."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._passed = list[object]()

    def open(self, source: str) -> dict[str, Any]:
        """A recipe's text for the editor, with a `stamp` by which `save` notices outside changes."""
        try:
            text = read_text(shipped_recipes().get(source) or self.path(source)) if source else _NEW
        except InputError as error:
            raise InputError(f"{source[:200]}: {error}") from None
        name, writable = recipe_name(source or "mine"), self._is_file(source)
        return {
            "source": source,
            "name": name,
            "text": _lines(text),
            "stamp": digest(text),
            "writable": writable,
        }

    def version(self, source: str) -> dict[str, Any]:
        """The `text` and `stamp` that a recipe's file has now. Both are None if it cannot be read."""
        try:
            opened = self.open(source)
        except InputError:
            return {"text": None, "stamp": None}
        return {"text": opened["text"], "stamp": opened["stamp"]}

    def stored(self, source: str) -> Recipe:
        """The recipe as it is saved, without the editor's changes."""
        return self.load(Draft(source=source, text=self.open(source)["text"]))

    def load(self, draft: Draft, thorough: bool = True) -> Recipe:
        """A draft's recipe, or else a `DraftError`. Without `thorough` it draws no trial scenes."""
        path = self.path(draft.source)
        try:
            return load_draft(draft.text, path, self._folders.permit, thorough)
        except InputError as error:
            found = re.match(rf"{re.escape(str(path))}(?::(\d+))?[:,] ", str(error))
            line = int(found[1]) if found and found[1] else None
            raise DraftError(str(error)[found.end() if found else 0 :], line) from None

    def checked(self, draft: Draft) -> Recipe:
        """A thorough `load`, which is quick if only comments, counts or weights above zero have changed."""
        recipe = self.load(draft, thorough=False)
        data = recipe.to_data()
        del data["episodes"]
        for part in (*data["skills"].values(), *data["regions"].values()):
            part["weight"] = bool(part.get("weight", 1))
        if (
            key := (data, [type(entry.skill) for entry in recipe.entries_of_all_splits()])
        ) not in self._passed:
            self.load(draft)
            self._passed = [*self._passed[-_REMEMBERED:], key]
        return recipe

    def typed(self, draft: Draft) -> Node:
        return typed_draft(draft.text, self.path(draft.source), self._folders.permit)

    def source(self, draft: Draft) -> Source:
        """Where a draft comes from. Unsaved edits count as overrides, so they shrink no dataset unasked."""
        if not draft.source:
            return Source()
        name = source_name(self.path(draft.source)) if self._is_file(draft.source) else draft.source
        with suppress(InputError):
            return Source(name, self.load(Draft(**self.open(draft.source)), thorough=False).episodes)
        return Source(name)

    def save(self, saving: SaveDraftRequest) -> dict[str, Any]:
        """Saves even a faulty recipe, so that no work is lost. It never overwrites outside changes."""
        path, text = self.path(saving.source), saving.text
        if saving.name is not None:
            name = checked_name(saving.name)
            folder = path.parent if path.parent.is_dir() else self._folders.home
            path = folder / (name if name.lower().endswith(YAML) else f"{name}.yaml")
            if os.path.lexists(path):
                raise InputError(f"{self._folders.name_of(path)} is there already. Choose another name.")
        elif not self._is_file(saving.source):
            raise InputError("This recipe has no file of its own. Save it under a name.")
        elif path.exists():
            if digest(before := read_text(path)) != saving.stamp:
                raise InputError("The file has changed since it was opened, so it was not overwritten.")
            text = text.replace("\n", "\r\n") if "\r\n" in before else text
        check_outside_datasets(path, path, "folder")
        if len(data := text.encode(errors="replace")) > MAX_BYTES:
            raise InputError(f"The text is {TOO_LARGE}.")
        write_file(path, data)
        return self.open(self._folders.name_of(path))

    def _is_file(self, source: str) -> bool:
        return bool(source) and source not in shipped_recipes()

    def path(self, source: str) -> Path:
        """Where it is, or would be saved."""
        if not self._is_file(source):
            return self._folders.home / "(unsaved).yaml"
        if (path := self._folders.path(source)).suffix.lower() not in YAML:
            raise InputError("is no recipe, whose name ends in .yaml")
        return path


def _lines(text: str) -> str:
    return re.sub("\r\n?", "\n", text)


def free_name(stem: str, taken: Container[str]) -> str:
    """The first of `stem`, `stem2`, ... that is not taken."""
    return next(name for number in count(1) if (name := f"{stem}{number if number > 1 else ''}") not in taken)
