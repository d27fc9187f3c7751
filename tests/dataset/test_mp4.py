"""Our joining of clips, against FFmpeg's."""

import io
from functools import cache

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockfactory.dataset.mp4 import Track, header
from blockfactory.dataset.videos import open_video, video_format
from blockfactory.render.encode import encode_clip
from blockfactory.render.video.encoders import ENCODERS
from blockfactory.render.video.lossless import LosslessEncoder

KINDS = (*ENCODERS, "depth", "segmentation")


@cache
def clip(kind, frames, fps):
    """Of noise, so that a few fill more than one chunk."""
    random, size = np.random.default_rng(frames), 256 if "h264" in kind else 64
    if kind in ENCODERS:
        return encode_clip(
            random.integers(0, 256, (frames, size, size, 3), np.uint8), size, size, fps, *kind
        ).mp4
    encoder = LosslessEncoder(kind, size, size, fps)
    for values in random.integers(1, 4, (frames, size, size), np.uint8):
        encoder.add(values.astype(np.float32) if kind == "depth" else values)
    return encoder.finish().mp4


def remuxed(clips, fps, path):
    options, frames = {"fflags": "+bitexact", "movflags": "+faststart"}, 0
    with av.open(path, "w", format="mp4", container_options=options) as output:
        for mp4 in clips:
            with open_video(io.BytesIO(mp4)) as source:
                template = source.streams.video[0]
                if not frames:
                    stream = output.add_stream_from_template(template, opaque=True)
                    stream.time_base, ticks = template.time_base, template.time_base.denominator // fps
                for packet in [packet for packet in source.demux() if packet.size]:
                    packet.pts = packet.dts = frames * ticks
                    packet.duration, packet.stream, frames = ticks, stream, frames + 1
                    output.mux_one(packet)
    return path.read_bytes()


def joined(clips, fps):
    tracks = list(map(Track.of, clips))
    sizes, keyframes = (np.concatenate([vars(t)[name] for t in tracks]) for name in ("sizes", "is_keyframe"))
    return header(tracks[0], sizes, keyframes, fps) + b"".join(track.payload for track in tracks)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_joined_clips_have_the_bytes_that_ffmpeg_gives(kind, tmp_path):
    @settings(max_examples=25)
    @given(st.lists(st.sampled_from([1, 2, 9]), min_size=1, max_size=20), st.sampled_from([7, 30]))
    def check(lengths, fps):
        clips = [clip(kind, frames, fps) for frames in lengths]
        assert joined(clips, fps) == remuxed(clips, fps, tmp_path / "joined.mp4")

    check()


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_track_is_what_ffmpeg_reads(kind):
    track = Track.of(mp4 := clip(kind, 9, 30))
    with open_video(io.BytesIO(mp4)) as source:
        stream, packets = source.streams.video[0], [packet for packet in source.demux() if packet.size]
        assert track.format == video_format(stream) and track.extradata == stream.codec_context.extradata
        assert list(map(bytes, track.packets())) == list(map(bytes, packets))
        assert track.is_keyframe.tolist() == [packet.is_keyframe for packet in packets]
    assert track.is_at(30) and not track.is_at(15)


@given(st.data())
def test_a_clip_that_is_cut_short_is_refused(data):
    mp4 = clip("depth", 2, 30)
    with pytest.raises(ValueError, match="cut short"):
        Track.of(mp4[: data.draw(st.integers(0, len(mp4) - 1))])
