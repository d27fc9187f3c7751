import string
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from blockfactory.errors import BlockfactoryError, InputError
from blockfactory.planner.scene import COLORS, State
from blockfactory.recipe.cameras.optics import Pinhole
from blockfactory.render.embedded import EmbeddedRenderer
from blockfactory.render.encode import decode_clip, encode_clip
from blockfactory.render.renderer import make_renderer
from blockfactory.render.textures.glyphs import draw_glyph
from support.rendering import (
    LOOK,
    block,
    embedded,
    links_of,
    look_of,
    luma,
    psnr,
    scattered,
    scene_of,
    shot_of,
    stacking,
    state_of,
    supersampled,
    tumbled,
)

# Each face's normal, and where its glyph's top points.
FACES = [
    ((1, 0, 0), (0, 0, 1)),
    ((-1, 0, 0), (0, 0, 1)),
    ((0, 1, 0), (0, 0, 1)),
    ((0, -1, 0), (0, 0, 1)),
    ((0, 0, 1), (-1, 0, 0)),
    ((0, 0, -1), (1, 0, 0)),
]


def facing(centre, normal, up, side):
    """A camera whose picture is just filled by a 4 cm square."""
    normal, up, mount = np.array(normal), np.array(up), np.eye(4)
    mount[:3] = np.transpose([np.cross(up, normal), -up, -normal, centre + 0.12 * normal])
    return Pinhole(side, side, side * 0.1 / 0.04, mount)


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def shrunk(image, side):
    return np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BOX))


def decoded(picture):
    return next(decode_clip(encode_clip([picture], picture.shape[1], picture.shape[0], 20, "h264").mp4))


def test_a_glyph_is_drawn_upright():
    ink = draw_glyph("L")
    quarters = shrunk(ink, 2)
    assert quarters[0, 1] < 0.01 < min(quarters[0, 0], quarters[1, 1])


@pytest.mark.parametrize("face", range(6))
@pytest.mark.parametrize("side", [16, 64, 400])
def test_each_face_shows_its_glyph_upright_and_unmirrored(face, side):
    cube = replace(block(0.65, 0.3, 0.2, color="black"), faces=tuple("FGJLPR"))
    shot = replace(shot_of(scene_of(cube)), camera=facing(np.array(cube.pose[:3]), *FACES[face], side))
    inner = np.s_[side // 8 : -side // 8, side // 8 : -side // 8]
    seen, glyph = luma(embedded().render([shot])[0])[inner], shrunk(draw_glyph(cube.faces[face]), side)[inner]
    assert likeness(seen, glyph) > 0.95
    others = [np.rot90(glyph, turns) for turns in (1, 2, 3)] + [
        np.rot90(glyph.T, turns) for turns in range(4)
    ]
    assert max(likeness(seen, other) for other in others) < likeness(seen, glyph) - 0.05


def test_a_cuboids_glyph_is_not_stretched():
    cube = block(0.65, 0.3, 0.2, color="black", letter="R")
    camera = facing(np.array(cube.pose[:3]), *FACES[0], 64)
    shots = [
        replace(shot_of(scene_of(replace(cube, size=(0.04, y, 0.04)))), camera=camera) for y in (0.04, 0.07)
    ]
    assert likeness(*(luma(picture)[8:-8, 8:-8] for picture in embedded().render(shots))) > 0.99


@pytest.mark.parametrize("color", ["red", "orange", "yellow"])
def test_letters_on_the_smallest_furthest_block_can_be_told_apart_in_the_video(color):
    shots = [
        shot_of(scene_of(block(0.35, -0.2, size=0.03, color=color, letter=each)))
        for each in string.ascii_uppercase
    ]
    column, row, _ = (
        shots[0].camera.project(shots[0].scene.blocks[0].pose[:3], links_of(shots[0].state)).astype(int)
    )
    window = np.s_[row - 8 : row + 8, column - 8 : column + 8]
    ideal = np.array([luma(supersampled(embedded(), shot, 2))[window] for shot in shots])
    for number, picture in enumerate(embedded().render(shots)):
        assert ((ideal - luma(decoded(picture))[window]) ** 2).sum(axis=(1, 2)).argmin() == number


@pytest.mark.parametrize("color", sorted(COLORS))
def test_a_colour_is_unmistakable_from_every_side(color):
    cube = block(0.65, 0.3, 0.2, color=color, letter="I")
    shots = [
        replace(shot_of(scene_of(cube)), camera=facing(np.array(cube.pose[:3]), *face, 32)) for face in FACES
    ]
    paints = np.array(list(COLORS.values()), float)
    for picture in embedded().render(shots):
        seen = np.median(picture.reshape(-1, 3), axis=0)
        # Shade may dim a paint by half.
        light = np.clip(paints @ seen / (paints**2).sum(axis=1), 0.5, 1.2)
        assert list(COLORS)[((light[:, None] * paints - seen) ** 2).sum(axis=1).argmin()] == color


def test_edges_are_anti_aliased():
    cube = block(0.65, 0.3, 0.2, color="white", letter=" ", yaw=0.1)
    look = replace(LOOK, table=(0, 0, 0), table_grain=(0, 0, 0), block_wood=COLORS["white"])
    camera = replace(facing(np.array(cube.pose[:3]), *FACES[4], 64), focal=100.0)
    shot = replace(shot_of(scene_of(cube), look=look), camera=camera)
    picture, inside = luma(embedded().render([shot])[0]), embedded().survey(shot)[1] == "block 0"
    ideal = luma(supersampled(embedded(), shot))
    outline = (ideal > 20) & (ideal < 170)
    assert outline.sum() > 60
    assert (
        np.abs(picture - ideal)[outline].mean()
        < 0.35 * np.abs(inside * picture.max() - ideal)[outline].mean()
    )


@pytest.mark.parametrize("camera", ["front", "wrist"])
@pytest.mark.parametrize("frame", [0, 15, 30])
def test_decoded_video_is_close_to_a_supersampled_render_of_the_full_meshes(camera, frame):
    scene = scattered(2)
    shot = shot_of(scene, camera, state=stacking(scene).state(frame))
    assert psnr(decoded(embedded().render([shot])[0]), supersampled(embedded(full_meshes=True), shot)) > 32


def test_a_picture_depends_on_its_shot_alone():
    scenes = [scattered(1, 16, 0.1), tumbled(2), scene_of(), scattered(3, 2, -0.1)]
    dusk = replace(LOOK, sun_direction=(-0.5, 0.5, 0.4))
    shots = [
        shot_of(scene, camera, size, state, look)
        for scene in scenes
        for state in (state_of(scene), state_of(scene, (0.6, -0.2, 0.2, 1.0)))
        for camera, size, look in (
            ("front", (90, 62), LOOK),
            ("wrist", (128, 128), LOOK),
            ("front", (64, 64), dusk),
        )
    ]
    together = embedded().render(shots)
    other = EmbeddedRenderer()
    for number in np.random.default_rng(0).permutation(len(shots)):
        assert np.array_equal(other.render([shots[number]])[0], together[number])


def test_what_is_skipped_as_out_of_reach_changes_no_picture(monkeypatch):
    random, shots = np.random.default_rng(0), []
    for seed in range(40):
        scene = scattered(seed)
        state = state_of(scene, (random.uniform(0.4, 0.6), random.uniform(-0.2, 0.2), 0.25, 0.5))
        state.block_poses[:3, 2] += random.uniform(0, 0.25, 3)
        state.block_poses[:3, 3:] = random.normal(size=(3, 4))
        look = look_of("{light: {azimuth: [-180, 180], elevation: [20, 90]}}", seed)
        shots += [shot_of(scene, name, state=state, look=look) for name in ("front", "wrist")]
    pictures, thorough = embedded().render(shots), EmbeddedRenderer()
    thorough.render(shots[:1])
    thorough._meshes.balls[3] = 100
    pose_blocks = thorough._pose_blocks

    def pose_with_no_bounds(shot):
        pose_blocks(shot)
        thorough._boxes["footprint"] = -100, 100

    monkeypatch.setattr(thorough, "_pose_blocks", pose_with_no_bounds)
    assert np.abs(np.array(thorough.render(shots), np.int16) - pictures).max() <= 1  # rounding


@pytest.mark.parametrize("size", [(16, 16), (18, 2048), (2048, 16), (2046, 2048)])
@pytest.mark.parametrize("camera", ["front", "wrist"])
def test_extreme_sizes(camera, size):
    shot = shot_of(scattered(1), camera, size)
    (picture,) = embedded().render([shot])
    assert (picture.shape, picture.dtype) == ((size[1], size[0], 3), np.uint8)
    # The same rays, as the middle of a picture that is two pixels larger all round.
    (larger,) = embedded().render(
        [replace(shot, camera=replace(shot.camera, width=size[0] + 4, height=size[1] + 4))]
    )
    assert psnr(picture, larger[2:-2, 2:-2]) > 35


def test_a_block_far_away_or_around_the_camera_is_not_drawn():
    bare = shot_of(scene_of(), "wrist")
    eye = bare.camera.pose(links_of(bare.state))[:3, 3]
    scene = scene_of(block(1e6, -1e6, -1e6), block(*eye))
    assert set(embedded().survey(shot_of(scene, "wrist"))[1].ravel()) == set(
        embedded().survey(bare)[1].ravel()
    )
    assert psnr(*embedded().render([shot_of(scene, "wrist"), bare])) > 25


def test_bad_shots_are_refused():
    shot = shot_of(scattered(1))
    joints, poses = shot.state.joints, shot.state.block_poses
    for state in (State(joints * np.nan, poses), State(joints, poses + np.inf), State(joints, poses[1:])):
        with pytest.raises(BlockfactoryError, match="finite"):
            embedded().render([replace(shot, state=state)])
    with pytest.raises(InputError, match="horizon"):
        embedded().render([replace(shot, look=replace(LOOK, sun_direction=(1.0, 0.0, 0.0)))])
    with pytest.raises(InputError, match="16 blocks"):
        embedded().render([shot_of(scene_of(*[block(0.5, 0)] * 17))])
    with pytest.raises(InputError, match=r"'opengl'.*embedded"):
        make_renderer("opengl")
    assert embedded().render([]) == []
