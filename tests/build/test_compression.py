"""`video.compression`, from the recipe to LeRobot's decoders."""

import io
import json

import av
import numpy as np
import pytest
from typer.testing import CliRunner

from blockfactory import build_dataset, load_recipe, verify_dataset
from blockfactory.build.episodes import make_trajectory, renderer_for
from blockfactory.build.spec import specs
from blockfactory.cli.main import app
from blockfactory.dataset.reader import read_episodes, read_frames
from blockfactory.errors import BlockfactoryError, InputError
from blockfactory.recipe.outputs import COMPRESSIONS
from blockfactory.render.camera import camera_for
from blockfactory.render.encode import decode_clip, encode_clip
from blockfactory.render.renderer import Shot
from blockfactory.render.video.encoders import ENCODERS
from support.datasets import make_dataset, make_recipe
from support.offline import offline_libraries
from support.recipes import parse

LUMA = np.array([0.299, 0.587, 0.114])


def test_only_a_chosen_level_is_stored():
    assert "compression" not in parse("skills: move\nvideo: {compression: fast}").to_yaml()
    small = parse("skills: move\nvideo: {compression: Small}")
    assert small.video.compression == "small" and parse(small.to_yaml()) == small


def test_a_mistyped_level_gets_a_suggestion():
    with pytest.raises(InputError, match=r"video\.compression.*did you mean 'small'"):
        parse("skills: move\nvideo: {compression: smal}")


def test_a_missing_encoder_is_named(monkeypatch):
    monkeypatch.setattr(av, "codecs_available", av.codecs_available - {"libaom-av1"})
    with pytest.raises(BlockfactoryError, match="lacks the encoder libaom-av1"):
        encode_clip([np.zeros((32, 32, 3), np.uint8)], 32, 32, 20, "av1")


@pytest.mark.slow
def test_plan_foresees_the_size_of_each_level(empty_cache, tmp_path):
    planned = json.loads(CliRunner().invoke(app, ["plan", "smoke", "--json"]).stdout)
    assert planned["compression"] == "fast" and planned["compressions"]["fast"]["bytes"] == planned["bytes"]
    sizes = []
    for level in COMPRESSIONS:
        report = build_dataset(load_recipe("smoke", [f"video.compression={level}"]), tmp_path / level, 1)
        assert (report.simulated, report.rendered) == (4 * (level == "fast"), 4)
        files = [path for name in ("data", "videos") for path in (tmp_path / level).glob(f"{name}/**/*.*")]
        sizes.append(sum(path.stat().st_size for path in files))
        assert planned["compressions"][level]["bytes"] == pytest.approx(sizes[-1], rel=0.1)
    assert sizes == sorted(sizes, reverse=True)

    text = CliRunner().invoke(app, ["plan", "smoke", "--out", str(tmp_path / "fast")]).stdout
    assert all(words in text for words in ("up to date", "fast (this recipe)", "balanced", "small"))


@pytest.mark.parametrize(("codec", "level"), ENCODERS)
def test_lerobot_reads_joined_clips_of_every_level(codec, level, tmp_path):
    recipe = make_recipe(codec=f"{codec}, compression: {level}")
    folder = make_dataset(tmp_path / "dataset", recipe)
    assert not verify_dataset(folder)
    ours = [picture for episode in read_episodes(folder) for picture in read_frames(folder, episode, "front")]
    with offline_libraries(tmp_path / "huggingface"):
        from lerobot.datasets import LeRobotDataset

        for backend in (None, "pyav"):  # the first is torchcodec, where it loads
            dataset = LeRobotDataset("local/test", folder, video_backend=backend)
            for index in range(0, len(ours), 5):
                theirs = 255 * dataset[index]["observation.images.front"].permute(1, 2, 0).numpy()
                assert np.abs(theirs - ours[index]).mean() < 1


@pytest.fixture(scope="module")
def pictures():
    spec = next(specs(load_recipe("stack_heavy")))
    trajectory, look = make_trajectory(spec), spec.look(0)
    views = [camera_for(name, camera, trajectory.scene, look) for name, camera in spec.cameras.items()]
    shots = [Shot(trajectory.scene, trajectory.state(n), look, view) for view in views for n in range(20, 60)]
    return renderer_for("embedded").render(shots)


def by_lerobots_settings(pictures, codec):
    from lerobot.configs.video import RGBEncoderConfig

    settings = RGBEncoderConfig(vcodec=codec)
    with av.open(file := io.BytesIO(), "w", format="mp4") as video:
        stream = video.add_stream(settings.vcodec, 20, options=settings.get_codec_options(1, as_strings=True))
        stream.pix_fmt, stream.width, stream.height = settings.pix_fmt, 224, 224
        for picture in pictures:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        video.mux(stream.encode())
    return file.getvalue()


def errors(mp4, pictures):
    """Mean squares: of luma, and of red, green and blue."""
    error = np.array(list(decode_clip(mp4)), np.float32) - pictures
    return np.array([np.square(error @ LUMA).mean(), np.square(error).mean()])


@pytest.mark.parametrize("codec", ["h264", "av1"])
def test_small_is_no_larger_and_no_worse_than_lerobots_h264(codec, pictures):
    ours, theirs = (
        encode_clip(pictures, 224, 224, 20, codec, "small").mp4,
        by_lerobots_settings(pictures, "h264"),
    )
    assert len(ours) <= len(theirs) and (errors(ours, pictures) <= errors(theirs, pictures)).all()


def test_fast_av1_is_no_worse_than_lerobots_default(pictures):
    ours, theirs = encode_clip(pictures, 224, 224, 20, "av1").mp4, by_lerobots_settings(pictures, "av1")
    assert (errors(ours, pictures) <= errors(theirs, pictures)).all()
