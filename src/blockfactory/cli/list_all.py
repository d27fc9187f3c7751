"""`blockfactory list`: shows the skills, the shipped recipes and the learned primitives."""

import inspect
import json
from typing import TYPE_CHECKING, Any

from blockfactory.cli.shared import options, terminal

if TYPE_CHECKING:
    from blockfactory.skills.axes.settings import Settings
    from blockfactory.skills.skill import Skill

_MOST_DEFAULTS = 8  # of a list; `--json` has them all


def list_all(as_json: options.Json = False) -> None:
    """List the skills with their parameters and placeholders, and the shipped recipes."""
    from blockfactory.recipe.files import shipped_recipes
    from blockfactory.recipe.load import peek_recipe
    from blockfactory.skills.learned.registry import learned_primitives
    from blockfactory.skills.registry import skills
    from blockfactory.skills.skill import Skill

    described = {name: _described(skill) | _wordings(skill) for name, skill in skills().items()}
    common = _described(Skill)["parameters"]
    rows = []
    for name, about in described.items():
        own = {key: each for key, each in about["parameters"].items() if common.get(key) != each}
        rows += [[name, "", about["summary"]], *_parameter_rows(own)]
        rows += [*_placeholder_rows(skills()[name]), ["", "", ""]]
    rows += [["(all)", "", "Every skill takes these too."], *_parameter_rows(common)]
    recipes: dict[str, Any] = {
        name: {
            "episodes": recipe.episodes,
            "description": recipe.description,
            "holdouts": list(recipe.holdout),
        }
        for name, recipe in ((name, peek_recipe(name)) for name in shipped_recipes())
    }
    recipe_rows = [
        [name, str(about["episodes"]), ", ".join(about["holdouts"]), about["description"]]
        for name, about in recipes.items()
    ]
    primitives = {name: {"has_weights": bool(kind.shipped())} for name, kind in learned_primitives().items()}
    data = {"skills": described, "recipes": recipes, "learned_primitives": primitives}
    parts = [
        terminal.table(("skill", "parameter", ""), (), rows),
        "",
        terminal.table(("recipe", "episodes", "holdouts", ""), (), recipe_rows),
        "",
        f"Primitives that `train-primitive` can train: {', '.join(primitives)}",
    ]
    terminal.show(terminal.Result(data, parts), as_json)


def _described(skill: type["Settings"]) -> dict[str, Any]:
    schema = skill.model_json_schema()
    parameters = {
        key: {
            "default": rules.get("default"),
            "required": key in schema.get("required", ()),
            "description": rules.get("description", ""),
        }
        for key, rules in schema["properties"].items()
    }
    return {"summary": (inspect.getdoc(skill) or "").partition("\n")[0], "parameters": parameters}


def _wordings(skill: type["Skill"]) -> dict[str, Any]:
    grammar = skill.own_grammar()
    kinds = {
        kind: {
            "placeholders": sorted(grammar.allowed[kind]),
            "required": [sorted(each) for each in grammar.required[kind]],
            "built_in": list(texts),
            "reserved": list(grammar.reserved.get(kind, ())),
        }
        for kind, texts in grammar.usual.items()
    }
    return {"wordings": kinds}


def _placeholder_rows(skill: type["Skill"]) -> list[list[str]]:
    grammar = skill.own_grammar()
    if not skill.takes_instructions():
        return []
    return [
        [
            "",
            "instructions" * (not n),
            f"{kind}: " * (len(grammar.usual) > 1) + f'{grammar.form(kind)}. "{texts[0]}"',
        ]
        for n, (kind, texts) in enumerate(grammar.usual.items())
        if texts
    ]


def _parameter_rows(parameters: dict[str, Any]) -> list[list[str]]:
    return [["", key, f"{about['description']} {_default(about)}"] for key, about in parameters.items()]


def _default(about: dict[str, Any]) -> str:
    default = about["default"]
    if isinstance(default, list) and default[_MOST_DEFAULTS:]:
        default = [*default[: _MOST_DEFAULTS // 2], f"and {len(default) - _MOST_DEFAULTS // 2} more"]
    return "Required." if about["required"] else "Default: " + json.dumps(default).replace('"', "")
