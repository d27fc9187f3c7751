"""A draft while one control changes it."""

from collections.abc import Sequence
from typing import Any

from blockfactory.errors import InputError
from blockfactory.recipe.model import Recipe
from blockfactory.recipe.yaml.editing import with_value, without
from blockfactory.recipe.yaml.node import Node
from blockfactory.studio.drafts import Draft, DraftError, Drafts


class Revision:
    """The text so far, and notes that tell the user of each change that they did not ask for."""

    def __init__(self, drafts: Drafts, draft: Draft) -> None:
        self._drafts, self._original = drafts, draft
        self._loaded: dict[str, Recipe] = {}
        self.text, self.notes = draft.text, list[str]()
        self.folder = drafts.path(draft.source).parent  # where its paths start

    @property
    def recipe(self) -> Recipe:
        """Without the slow checks. Raises a `DraftError`."""
        if self.text not in self._loaded:
            self._loaded[self.text] = self._drafts.load(self._draft, thorough=False)
        return self._loaded[self.text]

    def typed(self, *keys: str) -> Node | None:
        """A value as it was typed, here or in a recipe that this one extends."""
        node = self._drafts.typed(self._draft).find(keys)
        return node if node and node.value is not None else None

    def set(self, keys: Sequence[str], value: Any) -> None:
        self.text = with_value(self.text, keys, value)

    def remove(self, *keys: str) -> None:
        """Removes a value, even an inherited one."""
        before, self.text = self.text, without(self.text, keys)
        if self.typed(*keys):
            self.text = with_value(before, keys, None)

    def fault(self, thorough: bool = True) -> DraftError | None:
        return self._fault_of(self._draft, thorough)

    def keep_valid(self, refusal: str, thorough: bool = True) -> None:
        """Raises if the changes spoil a valid recipe. One that had a fault may be on its way to a cure."""
        if (fault := self.fault(thorough)) and not self._fault_of(self._original, thorough):
            raise InputError(f"{refusal}: {fault}")

    def answer(self) -> dict[str, Any]:
        return {"text": self.text, "notes": self.notes}

    @property
    def _draft(self) -> Draft:
        return Draft(source=self._original.source, text=self.text)

    def _fault_of(self, draft: Draft, thorough: bool) -> DraftError | None:
        try:
            if thorough:
                self._drafts.checked(draft)
            else:
                self._drafts.load(draft, thorough=False)
        except DraftError as error:
            return error
        return None
