import io
import os
import subprocess
import sys

import av
import numpy as np
import pytest

from blockfactory.render.encode import decode_clip, encode_clip
from blockfactory.render.noise import NO_NOISE
from blockfactory.render.video.encoders import ENCODERS
from blockfactory.render.video.packing import packed
from blockfactory.render.video.yuv import convert

CODECS = pytest.mark.parametrize(("codec", "compression"), ENCODERS)


def ramps(width, height, count, shift=0):
    rows, columns = np.mgrid[:height, :width]
    return [
        np.stack([columns * 200 // width, rows * 200 // height + shift, 0 * rows + 20 * n], -1).astype(
            np.uint8
        )
        for n in range(count)
    ]


@CODECS
@pytest.mark.parametrize("size", [(16, 16), (70, 34), (224, 224)])
def test_pictures_come_back_in_order_and_in_their_colours(codec, compression, size, capfd):
    av.logging.set_level(None)  # PyAV's default, which LeRobot's writer in an earlier test turns off
    pictures = ramps(*size, 11)
    clip = encode_clip(iter(pictures), *size, 20, codec, compression)
    errors = np.array(list(decode_clip(clip.mp4)), float) - pictures
    assert np.abs(errors).mean(axis=(1, 2, 3)).max() < (8 if compression == "small" else 5)
    assert np.abs(errors[..., 2].mean(axis=(1, 2))).max() < 10  # blue counts the frames in steps of 20
    assert encode_clip(pictures, *size, 20, codec, compression).mp4 == clip.mp4
    assert capfd.readouterr() == ("", "")


@CODECS
@pytest.mark.parametrize("fps", [20, 30])
def test_clips_can_be_joined_by_remuxing(codec, compression, fps):
    noise = list(np.random.default_rng(0).integers(0, 256, (4, 48, 64, 3), np.uint8))
    headers = set()
    for pictures in (ramps(64, 48, 1), ramps(64, 48, 9, 40), ramps(64, 48, 3) + noise):
        with av.open(io.BytesIO(encode_clip(pictures, 64, 48, fps, codec, compression).mp4)) as container:
            context = container.streams.video[0].codec_context
            packets = [packet for packet in container.demux() if packet.size]
            assert [packet.pts * packet.time_base * fps for packet in packets] == list(range(len(pictures)))
            assert all(packet.dts == packet.pts for packet in packets)
            assert [packet.is_keyframe for packet in packets] == [n % 2 == 0 for n in range(len(pictures))]
            assert (context.pix_fmt, context.colorspace, context.color_range) == ("yuv420p", 6, 1)
            headers.add(context.extradata)
    assert len(headers) == 1


@pytest.mark.parametrize("size", [(16, 16), (32, 2), (70, 34)])
def test_yuv_is_bt601_in_limited_range(size):
    width, height = size
    picture = np.random.default_rng(0).choice(np.array([0, 1, 77, 200, 255], np.uint8), (height, width, 3))
    padded = [np.zeros((height // scale, width // scale + 5), np.uint8) for scale in (1, 2, 2)]
    unused = np.empty((2, 0), np.int32), 0, np.zeros((3, 256), np.int64)
    convert(packed(picture), picture.shape[1::-1], NO_NOISE, *unused, tuple(padded))
    assert not any(plane[:, -5:].any() for plane in padded)
    planes = np.concatenate([plane[:, :-5].ravel() for plane in padded])
    half = picture.reshape(height // 2, 2, width // 2, 2, 3).mean(axis=(1, 3)) / 255
    expected = (
        picture / 255 @ [65.481, 128.553, 24.966] + 16,
        half @ [-37.797, -74.203, 112] + 128,
        half @ [112, -93.786, -18.214] + 128,
    )
    assert np.abs(planes - np.concatenate([plane.ravel() for plane in expected])).max() < 0.51


def test_sixteen_frames_count_every_pixel_once():
    picture = np.random.default_rng(0).integers(0, 256, (34, 70, 3), np.uint8)
    expected = [np.bincount(channel.ravel(), minlength=256) for channel in picture.T]
    assert np.array_equal(encode_clip([picture] * 16, 70, 34, 20, "h264").histogram, expected)


@pytest.mark.parametrize("pictures", [[], ramps(32, 16, 1), [np.zeros((32, 32, 3))]])
def test_wrong_pictures_are_refused(pictures):
    with pytest.raises(ValueError, match="picture"):
        encode_clip(pictures, 32, 32, 20, "h264")


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root may be real-time")
def test_svt_av1_does_not_leave_its_caller_real_time():
    before = os.sched_getscheduler(0)
    encode_clip(ramps(64, 64, 2), 64, 64, 20, "av1", "balanced")
    assert os.sched_getscheduler(0) == before != os.SCHED_FIFO


def test_a_clip_that_is_dropped_half_written_crashes_nothing():
    program = """if True:
        import gc, numpy
        from blockfactory.render.encode import ClipEncoder
        encoder = ClipEncoder(64, 64, 20, "h264")
        for _ in range(40):
            encoder.add(numpy.zeros((64, 64, 3), numpy.uint8))
        encoder.cycle = encoder  # as a traceback makes one
        del encoder
        gc.collect()
    """
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")
