"""Turns the choices in the playground's menus into layouts."""

import json
import os

from pydantic import BaseModel, Field

from blockfactory.errors import InputError
from blockfactory.planner.robot import DEFAULT_ROBOT, FIRST_ROBOT, robot_named, robot_names
from blockfactory.playground.layouts import STARTERS, Layout, for_word, of_recipe
from blockfactory.recipe.model import Recipe
from blockfactory.studio.controls.revision import Revision
from blockfactory.studio.controls.robots import switch_robot
from blockfactory.studio.drafts import Draft, Drafts
from blockfactory.studio.folders import Folders


class SceneChoice(BaseModel):
    """A request for a new scene: one that can spell `word`, one of the recipe `source`, or a `starter`."""

    starter: str = Field(next(iter(STARTERS)), pattern=f"^({'|'.join(STARTERS)})$")
    source: str = ""
    word: str = Field("", pattern="^([A-Z0-9]{2,8})?$")
    robot: str = ""  # one of `Scenes.robots`; by default the recipe's own, or the usual one


class Scenes:
    """Knows the robots on offer: the built-in ones, the folders' robot files, and those of recipes."""

    def __init__(self, folders: Folders) -> None:
        self._folders, self._drafts = folders, Drafts(folders)
        self._names = [name for name in robot_names() if name != FIRST_ROBOT]
        self._files: dict[str, str] = {}  # by the name of the robot that was read from each

    def robots(self) -> dict[str, str]:
        """What the menu calls each."""
        files = self._robot_files()
        return {name: robot_named(name).title for name in self._names} | dict(zip(files, files, strict=True))

    def typed_as(self, robot: str) -> str:
        """How the menu and a new recipe name a robot: by its file, if it was read from one."""
        return self._files.get(robot, robot)

    def layout(self, choice: SceneChoice, number: int) -> Layout:
        """The scene of that number. Raises an `InputError` with the reason if there is none."""
        robot = choice.robot and self._name_of(choice.robot)
        if choice.word:
            return for_word(choice.word, number, robot or DEFAULT_ROBOT)
        if not choice.source:
            return STARTERS[choice.starter](number, robot or DEFAULT_ROBOT)
        layout = of_recipe(recipe := self._recipe(choice.source, robot), number)
        if recipe.robot.name not in (*self._names, *self._files):
            self._names.append(recipe.robot.name)
        return layout

    def _robot_files(self) -> list[str]:
        return [
            os.path.relpath(path, self._folders.home) for path in self._folders.search(("robot",))["robot"]
        ]

    def _name_of(self, robot: str) -> str:
        if robot in self._names:
            return robot
        if robot not in self._robot_files():
            raise InputError(f"There is no robot or robot file named {robot[:200]!r}.")
        draft = Draft(source="", text=json.dumps({"robot": robot, "skills": "lift"}))
        self._files[name := self._drafts.load(draft, thorough=False).robot.name] = robot
        return name

    def _recipe(self, source: str, robot: str) -> Recipe:
        """As it is saved. Another robot than its own comes in as it would in the editor."""
        draft = Draft(source=source, text=self._drafts.open(source)["text"])
        revision = Revision(self._drafts, draft)
        try:
            if robot and robot != revision.recipe.robot.name:
                switch_robot(revision, robot)
            return self._drafts.checked(Draft(source=source, text=revision.text))
        except InputError as error:
            what = f" does not suit the {robot_named(robot).title}" if revision.text != draft.text else ""
            raise InputError(f"{source}{what}: {error}") from None
