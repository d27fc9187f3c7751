import json
import re
from dataclasses import replace

import pytest

from blockfactory.agents.driving import Driver
from blockfactory.agents.tools import DescribeScene, RunPrimitive
from blockfactory.planner.arrangement import Arrangement
from blockfactory.planner.predicates import EndOn, LaidIn
from blockfactory.planner.predicates.slotting import InSlot
from blockfactory.playground.entries import Wanted
from blockfactory.playground.goals import goal_lines
from blockfactory.playground.layouts import of_recipe, toy_blocks
from blockfactory.playground.names import Refusal
from blockfactory.playground.parser import examples, understand
from blockfactory.playground.planning import plan_goal
from blockfactory.playground.saving import save_dataset
from blockfactory.playground.table import Table
from blockfactory.skills.naming import plain_names
from blockfactory.skills.registry import skills
from blockfactory.skills.skill import Streams
from support.playground import carried_out
from support.program import run
from support.recipes import parse

SMALL = "cameras: {front: {width: 64, height: 48}, wrist: null}\ninclude: [forces]"


def layout_of(entry, distractors=1, vials="{volume: 15}", number=0):
    domain = f"{{distractors: {distractors}, vials: {vials}, racks: {{rows: 2, columns: 3}}}}"
    return of_recipe(parse(f"skills: {{{entry}}}\ndomain: {domain}\n{SMALL}"), number)


# The racks have the first slots, and then come the vials. A tray or a mark follows the twelve links.
LAYOUTS = {
    "standing": layout_of("insert: {which: named, start: standing, open: 0}"),
    "two racks": layout_of("insert: {which: named, start: rack, open: 0}"),
    "tray": layout_of("lay_tubing: {to: tray}"),
    "mark": layout_of("lay_tubing: {to: mark}"),
    "toys": toy_blocks(0),
}


def said(sentence, scene):
    """`{1}` in the sentence is the name of that slot, and `{label}` the second slot's label."""
    scene = LAYOUTS[scene].scene
    filled = sentence.format(*plain_names(scene), label=scene.blocks[1].form.shape.label)
    return understand(filled, Arrangement.at_start(scene))


def solved(table, sentence):
    table.begin()
    goal, plan = plan_goal(table.world(), table.understand(sentence).meaning.goals, table.primitives)
    assert table.run(table.operator.solving(goal, plan)) is None
    return table.end(sentence, [goal])


@pytest.mark.parametrize(
    ("name", "key", "kind"),
    [
        (name, key, kind)
        for name, key in (("insert", "which"), ("lay_tubing", "to"))
        for kind in skills()[name].templates
    ],
)
def test_every_wording_gives_back_its_goal(name, key, kind):
    labels = ", named_by: [cap, label]" * (kind in ("named", "first_free"))
    [cell] = parse(f"skills: {{{name}: {{{key}: {kind}{labels}}}}}\ndomain: {{distractors: [0, 2]}}").cells()
    for number, wording in enumerate(cell.skill.own_grammar().texts(kind)):
        problem = cell.skill.draw(cell.domain, streams := Streams(str(number)))
        sentence = wording.format(**streams.drawn["instructions"][0]["slots"])
        [goal] = understand(sentence, Arrangement.at_start(problem.scene)).meaning.goals
        assert {*goal} == {*problem.goal}, sentence


ALL = "A1", "A2", "A3", "B1", "B2", "B3"


@pytest.mark.parametrize(
    ("scene", "sentence", "fact", "words"),
    [
        ("standing", "put {1} in B3", InSlot(1, 0, ("B3",)), "in slot B3 of"),
        ("standing", "insert tube {label} into slot a2 of the rack", InSlot(1, 0, ("A2",)), "in slot A2"),
        ("standing", "put {1} in the first free slot", InSlot(1, 0, ALL, True), "first free slot"),
        ("standing", "put {1} in the rack", InSlot(1, 0, ALL), "from A1 to B3"),
        ("two racks", "move {2} to A1 in {1}", InSlot(2, 1, ("A1",)), "in slot A1"),
        ("tray", "put the hose in the tray", LaidIn(0, 12), "tubing: in the"),
        ("mark", "put the end of the tubing on the mark", EndOn(0, 12), "with its end on"),
    ],
)
def test_plain_forms(scene, sentence, fact, words):
    request = said(sentence, scene)
    assert request.meaning.goals == [(fact,)]
    [line] = goal_lines((fact,), request.start.scene)
    assert words in line
    entry = Wanted(request, (fact,), ()).skill_entry()
    assert parse(f"skills: {{new: {json.dumps(entry)}}}").skills["new"].skill.name == request.meaning.skill


@pytest.mark.parametrize(
    ("scene", "sentence", "refusal"),
    [
        ("standing", "put {1} in C1", "no slot C1. The slots of .* go from A1 to B3"),
        ("standing", "put the vial in A1", "2 vials like that. Say which"),
        ("standing", "put the open vial in A1", "no open vial"),
        ("standing", "put {1} on {2}", "can be put in a slot"),
        ("standing", "push {1} to the left", "can be put in a slot"),
        ("standing", "move the rack to the front left", "stays where it is"),
        ("standing", "put the rack in A1", "Only a vial"),
        ("standing", "put {1} in {2}", "does not understand"),
        ("standing", "sort the vials by label from B3", "too few slots for 2 vials"),
        ("two racks", "put {2} in A1", "2 racks. Say which"),
        ("tray", "lift the tubing", "can only be laid"),
        ("tray", "put the end of the tubing on the tray", "can only be laid"),
        ("tray", "put {13} on the tubing", "can only be laid"),
        ("toys", "put red in B3", "no rack"),
    ],
)
def test_refusals(scene, sentence, refusal):
    with pytest.raises(Refusal, match=refusal):
        said(sentence, scene)


@pytest.mark.parametrize(("scene", "skill"), [("standing", "insert"), ("mark", "lay_tubing")])
def test_the_first_example_is_about_the_equipment(scene, skill):
    start = Arrangement.at_start(LAYOUTS[scene].scene)
    assert understand(examples(start)[0], start).meaning.skill == skill


def test_episodes_of_both_skills_are_saved_and_replay(tmp_path):
    layouts = LAYOUTS["standing"], LAYOUTS["tray"]
    takes = [carried_out(Table(each), each.instruction).take for each in layouts]
    save_dataset(takes, out := tmp_path / "saved")
    run("verify", out, "--replay")


def test_an_episode_that_breaks_a_limit_is_no_demonstration():
    layout = LAYOUTS["standing"]
    rack, vial, *others = layout.scene.blocks
    frail = replace(vial, traits=tuple((dict(vial.traits) | {"max_tilt": 1e-3}).items()))
    table = Table(replace(layout, scene=replace(layout.scene, blocks=(rack, frail, *others))))
    assert solved(table, layout.instruction) == "over an open vial's tilt limit"


def described(driver):
    return json.loads(driver.carry_out(DescribeScene()).text)["blocks"]


def test_a_model_stands_a_vial_up_and_inserts_it():
    driver = Driver(Table(layout_of("insert: {which: named, start: lying}", 0, number=1)), vision_only=False)
    refused = driver.carry_out(RunPrimitive(primitive="pick", block="the rack"))
    assert refused.is_error and "stays where it is" in refused.text
    assert not described(driver)[1]["is_upright"]
    for call in (
        {"primitive": "stand_up"},
        {"primitive": "pick"},
        {"primitive": "place", "to": "in slot B2"},
    ):
        reply = driver.carry_out(RunPrimitive(block="the vial", **call))
        assert not reply.is_error, reply.text
    rack, vial = described(driver)
    assert rack["slots"] == dict.fromkeys(ALL, "free") | {"B2": vial["name"]}
    assert vial["lies_on"] == f"{rack['name']}, in slot B2"


def test_a_vial_that_must_be_turned_first_is_stood_up_or_the_model_is_told_how():
    layout = layout_of("insert: {which: named, start: lying}", 0)
    driver = Driver(Table(layout), vision_only=False)
    refused = driver.carry_out(RunPrimitive(primitive="stand_up", block="the vial"))
    degrees, direction = re.search(r"turned first.* (\d+) degrees (\w+)", refused.text).groups()
    for call in (
        {"primitive": "pick"},
        {"primitive": "rotate", "degrees": int(degrees), "direction": direction},
        {"primitive": "stand_up"},
    ):
        reply = driver.carry_out(RunPrimitive(block="the vial", **call))
        assert not reply.is_error, reply.text
    assert described(driver)[1]["is_upright"]
    plan = solved(Table(layout), "stand the vial up").plan
    assert [step["primitive"] for step in plan] == ["pick", "rotate", "stand_up"]


def test_a_model_sees_tubing_once_and_lays_it():
    driver = Driver(Table(LAYOUTS["tray"]), vision_only=False)
    for call in ({"primitive": "pick"}, {"primitive": "place", "to": "in the tray"}):
        reply = driver.carry_out(RunPrimitive(block="the tubing", **call))
        assert not reply.is_error, reply.text
    tubing, tray, _ = described(driver)
    assert tubing["lies_on"] == tray["name"] and tubing["size_m"][0] > 0.2
