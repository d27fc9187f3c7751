import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockfactory.build.spec import specs
from blockfactory.compare.meaning import _EFFECTS, changes
from blockfactory.compare.overlap import cost, recipe_overlap
from blockfactory.compare.words import sides
from support.recipes import parse

HALVES = "regions: {near: {workspace: {x: [0.35, 0.5]}}, far: {workspace: {x: [0.5, 0.65]}}}"


def said(before, after):
    return [(change.key, *sides(change), change.effect) for change in changes(parse(before), parse(after))]


def test_the_default_compression_is_named_though_it_is_not_stored():
    small = "skills: stack\nvideo: {compression: small}"
    assert said("skills: stack", small) == [("video.compression", "fast", "small", "pictures")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("skills: {stack: 1, move: 3}", "skills: {move: 0.3, stack: 0.1}"),
        ("skills: {stack: 1, move: 0}", "skills: {stack: {levels: [2, 3]}}\nfps: 20"),
        (
            "skills: stack\nregions: {a: {weight: 1}, b: {weight: 2}}",
            "skills: stack\nregions: {a: 5, b: 10, c: 0}",
        ),
        ("skills: stack\ndomain: {friction: 0.7}", "skills: stack\nregions: {default: {friction: 0.7}}"),
        (
            "skills: stack\nholdout: {h: {skills: {move: 1, flip: 2}}}",
            "skills: stack\nholdout: {h: {skills: {move: 2, flip: 4}}}",
        ),
    ],
)
def test_another_spelling_is_no_change(before, after):
    assert said(before, after) == []


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (
            "skills: {stack: 3, move: 1}",
            [("skills.move", "\N{EN DASH}", "25%", "mixture"), ("skills.stack", "100%", "75%", "mixture")],
        ),
        ("skills: {stack: {levels: 4}}", [("skills.stack.levels", "[2, 3]", "4", "problems")]),
        ("skills: stack\nseed: 3", [("seed", "0", "3", "problems")]),
        ("skills: stack\naction_noise: 0.02", [("action_noise", "0", "0.02", "physics")]),
        ("skills: stack\ncameras: {front: {width: 96}}", [("cameras.front.width", "224", "96", "pictures")]),
        ("skills: stack\ndomain: {look: {noise: 0.01}}", [("domain.look.noise", "0", "0.01", "pictures")]),
        ("skills: stack\ndescription: Mine", [("description", '""', "Mine", "no episode")]),
    ],
)
def test_a_change_is_named_with_its_effect(after, expected):
    assert said("skills: stack", after) == expected


def test_a_region_is_named_only_where_it_alone_changed():
    before = f"skills: [stack, move]\n{HALVES}"
    assert said(before, before.replace("far: {", "far: {friction: 1, weight: 3, ")) == [
        ("regions", "far 50%, near 50%", "far 75%, near 25%", "mixture"),
        ("regions.far.friction", "[0.5, 1]", "1", "problems"),
    ]
    assert said(before, before + "\ndomain: {friction: 1}") == [
        ("domain.friction", "[0.5, 1]", "1", "problems")
    ]


def test_shares_that_differ_never_read_the_same():
    [(_, before, after, _), _] = said("skills: {stack: 1, move: 1}", "skills: {stack: 1, move: 1.0001}")
    assert (before, after) == ("50%", "50.002%")


def test_every_key_of_a_recipe_is_compared():
    assert type(parse("skills: stack")).model_fields.keys() - _EFFECTS.keys() == {
        "version",
        "skills",
        "regions",
        "domain",
    }


recipes = st.builds(
    lambda stack, move, episodes, regions, more: parse(
        f"skills: {{stack: {stack}, move: {move}}}\nepisodes: {episodes}\n{regions}\n{more}"
    ),
    st.integers(1, 5),
    st.integers(0, 5),
    st.integers(1, 30),
    st.sampled_from([HALVES, HALVES.replace("far: {", "far: {friction: 1, weight: 2, ")]),
    st.sampled_from(
        ["", "seed: 1", "cameras: front", "include: depth", "domain: {look: varied}\nrenders_per_episode: 2"]
    ),
)


@settings(max_examples=25)
@given(recipes, recipes)
def test_shared_episodes_and_cost_are_what_the_caches_keys_say(before, after):
    old, new = ({spec.key for spec in specs(recipe)} for recipe in (before, after))
    cached = {key for spec in specs(before) for key in spec.cache_keys()}
    unfilmed = sum(
        any(spec.clip_key(stream, render) not in cached for stream in spec.videos)
        for spec in specs(after)
        for render in range(spec.renders)
    )
    found, work = recipe_overlap(before, after), cost(before, after)
    assert (found.shared, found.added, found.dropped) == (len(old & new), len(new - old), len(old - new))
    assert (work.to_simulate, work.to_render) == (len(new - old), unfilmed)


def test_another_back_end_shares_nothing_and_another_renderer_only_physics():
    plain = parse("skills: stack")
    assert recipe_overlap(plain, parse("skills: stack\nbackend: isaaclab")).shared == 0
    work = cost(plain, parse("skills: stack\nrenderer: isaaclab"))
    assert (work.to_simulate, work.to_render) == (0, 100)


def test_the_wrists_zero_changes_only_columns():
    after = "robot: {name: so101, wrist_zero: 90}\nskills: stack"
    [(key, *_, effect)] = said("robot: so101\nskills: stack", after)
    assert (key, effect) == ("robot.wrist_zero", "columns")
