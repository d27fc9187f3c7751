"""The routes of the studio's view of recipes."""

import difflib
from collections import OrderedDict
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from starlette.responses import Response
from starlette.routing import Route

from blockfactory.compare.comparison import compare
from blockfactory.compare.page import comparison_page
from blockfactory.compare.subjects import Subject
from blockfactory.dataset.write.replacing import Replacement
from blockfactory.errors import InputError, Occupied
from blockfactory.recipe.files import shipped_recipes
from blockfactory.recipe.naming import recipe_name, with_split
from blockfactory.runtime.fingerprint import digest
from blockfactory.studio.builds import Builds
from blockfactory.studio.controls.routes import control_routes
from blockfactory.studio.drafts import Draft, Drafts, SaveDraftRequest
from blockfactory.studio.endpoints import report_response, route
from blockfactory.studio.folders import Folders, checked_name
from blockfactory.studio.samples import samples

_KEPT_PAGES = 8


class SourceRequest(BaseModel):
    """A request to open a recipe, by a shipped name or a path; empty for a new one."""

    source: str


class Stamp(BaseModel):
    """A request for the recipes whose text has that stamp."""

    stamp: str


class Versions(BaseModel):
    """A request for the difference between a file's text and the editor's."""

    theirs: str
    mine: str


class Sampling(Draft):
    """A request for one page of a draft's sample scenes."""

    page: int = Field(0, ge=0, le=1000)


class Comparing(Draft):
    """A request to compare a draft with a stored recipe."""

    other: str  # the source of the recipe that the draft is compared with


class Building(Draft):
    """A request to build a draft."""

    name: str | None = None  # of the folder in out/
    replace: str = ""  # the name of one that the user has been asked about


class Page(BaseModel):
    """A request for a comparison's page, by the key that making it returned."""

    key: str


def recipe_routes(folders: Folders, builds: Builds) -> list[Route]:
    """The routes for editing, previewing, comparing and building recipes."""
    drafts, pages = Drafts(folders), OrderedDict[str, bytes]()
    written = set[Path]()  # they are listed however little they look like recipes

    def own() -> list[str]:
        found = {*folders.search(("recipe",))["recipe"], *filter(Path.is_file, [*written])}
        shipped = {path.resolve() for path in shipped_recipes().values()}
        return [folders.name_of(path) for path in sorted(found - shipped)]

    def listed() -> dict[str, Any]:
        return {"own": own(), "shipped": list(shipped_recipes())}

    def opened(asked: SourceRequest) -> dict[str, Any]:
        return drafts.open(asked.source)

    def version(asked: SourceRequest) -> dict[str, Any]:
        return drafts.version(asked.source)

    def copies(asked: Stamp) -> list[str]:
        return [source for source in own() if drafts.version(source)["stamp"] == asked.stamp]

    def difference(asked: Versions) -> list[str]:
        lines = difflib.unified_diff(asked.theirs.splitlines(), asked.mine.splitlines(), n=1, lineterm="")
        return list(lines)[3:]

    def saved(asked: SaveDraftRequest) -> dict[str, Any]:
        stored = drafts.save(asked)
        written.add(drafts.path(stored["source"]))
        return stored

    def sampled(asked: Sampling) -> dict[str, Any]:
        return samples(drafts.checked(asked), asked.page)

    def compared(asked: Comparing) -> dict[str, str]:
        try:
            first = Subject(asked.other, "recipe", drafts.stored(asked.other))
        except InputError as error:
            raise InputError(f"{asked.other[:200]}: {error}") from None
        is_changed = asked.text != drafts.version(asked.source)["text"]
        second = Subject(
            (asked.source or "new recipe") + " (edited)" * is_changed, "recipe", drafts.load(asked)
        )
        key = digest(asked.model_dump())
        pages[key] = comparison_page(compare(first, second))
        if len(pages) > _KEPT_PAGES:
            pages.popitem(last=False)
        return {"key": key}

    def comparison(page: Page) -> Response:
        if page.key not in pages:
            raise InputError("Compare them again.")
        return report_response(pages[page.key])

    def build(asked: Building) -> dict[str, Any]:
        recipe = drafts.load(asked).coming_from(drafts.source(asked))
        usual = with_split(recipe_name(asked.source or "mine"), recipe)
        name = usual if asked.name in (None, usual) else checked_name(asked.name or "")
        out, replace = folders.out(name), name == asked.replace
        try:
            Replacement(Path(folders.name_of(out)), recipe, recipe.source, is_allowed=replace).check()
        except Occupied as taken:
            return {"state": "taken", "name": name, "why": f"{taken.what}."}
        builds.start(recipe, Path(folders.name_of(out)), replace)
        return builds.status()

    def cancel() -> dict[str, Any]:
        builds.cancel()
        return builds.status()

    return [
        route("GET", "recipes", listed),
        route("GET", "recipe", opened),
        route("GET", "recipe/version", version),
        route("GET", "recipe/copies", copies),
        route("POST", "recipe/difference", difference),
        *control_routes(folders, drafts),
        route("POST", "recipe/samples", sampled),
        route("POST", "recipe/save", saved),
        route("POST", "recipe/compare", compared),
        route("GET", "recipe/comparison", comparison),
        route("POST", "build/start", build),
        route("POST", "build/cancel", cancel),
        route("GET", "build", builds.status),
    ]
