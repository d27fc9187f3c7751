import pytest

from blockfactory.build.spec import specs
from blockfactory.episode import VideoStream
from blockfactory.recipe.load import load_recipe


def first_stack(*overrides):
    recipe = load_recipe("base", overrides)
    return next(spec for spec in specs(recipe) if spec.entry == "stack")


@pytest.mark.parametrize(
    ("override", "changed"),
    [
        ("episodes=7", set()),
        ("skills.stack=5", set()),
        ("skills.rotate=null", set()),
        ("skills.unstack.levels=5", set()),
        ("description=Other words", set()),
        ("cameras.wrist.width=64", set()),
        ("cameras.front.width=64", {"clip"}),
        ("video.codec=av1", {"clip"}),
        ("video.compression=small", {"clip"}),
        ("include=[depth, subtasks]", set()),
        ("domain.look.noise=0.01", {"clip"}),
        ("fps=30", {"trajectory", "clip"}),
        ("domain.friction=0.4", {"trajectory", "clip"}),
        ("skills.stack.levels=5", {"places", "trajectory", "clip"}),
        ("seed=1", {"places", "trajectory", "clip"}),
    ],
)
def test_a_change_reaches_only_what_depends_on_it(override, changed):
    def parts(spec):
        places = [block.pose for block in spec.problem(0).scene.blocks]
        return {"places": places, "trajectory": spec.key, "clip": spec.clip_key(VideoStream("front"))}

    before, after = parts(first_stack()), parts(first_stack(override))
    assert {name for name in before if before[name] != after[name]} == changed


def test_every_slot_and_attempt_has_its_own_problem_and_key():
    attempts = [(spec, attempt) for spec in specs(load_recipe("stack_heavy")) for attempt in (0, 1)]
    assert len({spec.problem(attempt).scene for spec, attempt in attempts}) == 200
    assert len({spec.episode_key(attempt) for spec, attempt in attempts}) == 200
