"""Checks of one camera's video files: where episodes lie in them, their format and their packets."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, groupby
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from blockfactory.dataset.catalog import Row, pointer, read_rows
from blockfactory.dataset.faults import Faults
from blockfactory.dataset.features import Feature, Info
from blockfactory.dataset.layout import MEGABYTE, VIDEO_PATH, existing_file, shard_path
from blockfactory.dataset.stats import Stats
from blockfactory.dataset.verify.pictures import LosslessCheck, PictureCheck
from blockfactory.dataset.videos import declared_format, open_video, video_format
from blockfactory.render.encode import KEYFRAME_INTERVAL

_TIME_TOLERANCE = 1e-5  # seconds; LeRobot allows 1e-4, of which a frame's float32 timestamp may use the rest
_DECODER_CACHE = 100  # how many videos LeRobot keeps open
_SMALL_FRAMES, _SMALL_BYTES = 2000, 20 * MEGABYTE
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
_BT601 = (2, 5, 6)  # FFmpeg's colour spaces: unspecified, which is read as BT.601, and its two names


def video_faults(
    folder: Path,
    catalog: list[str],
    info: Info,
    keys: Iterable[str],
    stats: Mapping[str, Stats],
    decode: bool,
) -> Faults:
    """Checks all files of the videos `keys`. With `decode`, also their pictures against the statistics."""
    faults = Faults()
    with faults.reading("the dataset"):
        for key in keys:
            _check_videos(folder, catalog, info, key, stats.get(key), decode, faults)
    return faults


def _check_videos(
    folder: Path, catalog: list[str], info: Info, key: str, stats: Stats | None, decode: bool, faults: Faults
) -> None:
    check = PictureCheck if info.features[key].video_kind == "color" else LosslessCheck
    pictures, seen, small = check(key, info.features[key], faults), set(), 0
    first_extradata = None
    rows = read_rows(folder, catalog, [key])
    for name, group in groupby(rows, lambda row: shard_path(VIDEO_PATH, pointer(row, f"videos/{key}"), key)):
        if name in seen:  # the pointers are out of order, which has been said
            continue
        seen.add(name)
        in_file = list(group)
        frames = _check_offsets(in_file, key, info.fps, faults)
        for row in in_file:
            pictures.add_episode(row)
        with faults.reading(name):
            path = existing_file(folder, name)
            small += frames < _SMALL_FRAMES and path.stat().st_size < _SMALL_BYTES
            with open_video(path) as container:
                stream = container.streams.video[0]
                _check_stream(stream, info.features[key], name, faults)
                extradata = stream.codec_context.extradata
                first_extradata = first_extradata or extradata
                if extradata != first_extradata:
                    faults.add(
                        f"{name}: has other extradata (encoder settings) than the camera's first video"
                    )
                packets = _checked_packets(container, in_file, info.fps, name, faults)
                if decode:
                    pictures.check_decoded(stream, packets, in_file)
                deque(packets, maxlen=0)
    if small > _DECODER_CACHE:
        faults.add(f"videos/{key}: has {small} small videos, and LeRobot keeps only {_DECODER_CACHE} open")
    if stats:
        pictures.check_totals(stats, info.total_frames)


def _check_offsets(rows: list[Row], key: str, fps: int, faults: Faults) -> int:
    """Returns how many frames these episodes of one file have."""
    frames = 0
    for row in rows:
        for end, due in (("from_timestamp", frames), ("to_timestamp", frames + row["length"])):
            stored = row[f"videos/{key}/{end}"]
            if not abs(stored - due / fps) <= _TIME_TOLERANCE:
                faults.add(
                    f"episode {row['episode_index']}: {end} of {key} is off by {stored * fps - due:+.3g} "
                    f"frames: {stored:.6f} s into its file, not {due / fps:.6f}"
                )
        frames += row["length"]
    return frames


def _check_stream(stream: VideoStream, feature: Feature, name: str, faults: Faults) -> None:
    context = stream.codec_context
    found, due = (
        f"{video_format(stream)} {context.pix_fmt}",
        f"{declared_format(feature)} {feature.pixel_format}",
    )
    if found != due:
        faults.add(f"{name}: is {found}, not {due}")
    is_bt601 = context.color_range != _FULL_RANGE and context.colorspace in _BT601
    if feature.video_kind == "color" and not is_bt601:
        faults.add(f"{name}: its colour is not limited-range BT.601, so decoders will disagree on it")


def _checked_packets(
    container: InputContainer, rows: list[Row], fps: int, name: str, faults: Faults
) -> Iterator[av.Packet]:
    """A packet for each picture. Their times, keyframes and number are checked as they pass."""
    stream = container.streams.video[0]
    *firsts, due = accumulate((row["length"] for row in rows), initial=0)
    starts = {first: row["episode_index"] for first, row in zip(firsts, rows, strict=True)}
    tick, count, keyframe = float(stream.time_base or 0), 0, 0
    found: dict[str, str] = {}  # the first of each kind
    for packet in container.demux(stream):
        if not packet.size or packet.is_corrupt:
            continue
        if packet.is_keyframe:
            keyframe = count
        elif count in starts:
            found.setdefault("start", f"episode {starts[count]} does not start on a keyframe")
        if count - keyframe >= KEYFRAME_INTERVAL:
            found.setdefault("spacing", f"keyframes are more than {KEYFRAME_INTERVAL} frames apart")
        if abs((time := (packet.pts or 0) * tick) - count / fps) > _TIME_TOLERANCE:
            found.setdefault("time", f"picture {count} is shown at {time:.6f} s, not {count / fps:.6f}")
        count += 1
        yield packet
    if count != due:
        found["count"] = f"has {count} pictures, but the episodes that point to it have {due} frames"
    for fault in found.values():
        faults.add(f"{name}: {fault}")
