"""Ways to damage a dataset's files."""

import hashlib
import io
import json
from fractions import Fraction

import av
import pyarrow as pa
import pyarrow.parquet as pq

from support.datasets import contents


def edit_json(path, change):
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


def reseal(folder):
    """Makes the hashes right again, so that only a check of meaning can find what was done."""
    files = {name: hashlib.sha256(data).hexdigest() for name, data in contents(folder).items()}
    for name in ("README.md", "meta/build.json"):
        files.pop(name, None)
    edit_json(folder / "meta/build.json", lambda build: build.update(files=files))


def edit_table(path, change):
    """Changes each row group by itself."""
    with pq.ParquetFile(path) as file:
        groups = [change(file.read_row_group(group)) for group in range(file.num_row_groups)]
    with pq.ParquetWriter(path, groups[0].schema) as writer:
        for group in groups:
            writer.write_table(group)


def edit_rows(path, change):
    """`change` alters a row in place."""

    def change_group(table):
        rows = table.to_pylist()
        for row in rows:
            change(row)
        return pa.Table.from_pylist(rows, table.schema)

    edit_table(path, change_group)


def encode_otherwise(pictures, gop=2, color_range=1, colorspace=6, options=None):
    """An H.264 file at 20 fps, as another writer might make it."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=20, options=options or {"preset": "medium"})
        context = stream.codec_context
        context.height, context.width = pictures[0].shape[:2]
        context.gop_size, context.max_b_frames, context.thread_count = gop, 0, 1
        context.color_range, context.colorspace = color_range, colorspace
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = number, Fraction(1, 20)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()


def join_carelessly(clips, seconds=lambda number: number / 20):
    """Copies the packets of all clips under the header of the first. A time of None drops the packet."""
    file, number = io.BytesIO(), 0
    with av.open(file, "w", format="mp4") as output:
        for clip in clips:
            with av.open(io.BytesIO(clip)) as source:
                if not output.streams:
                    output.add_stream_from_template(source.streams.video[0], opaque=True)
                for packet in source.demux():
                    if packet.size:
                        if (time := seconds(number)) is not None:
                            packet.pts = packet.dts = round(time / packet.time_base)
                            packet.stream = output.streams[0]
                            output.mux(packet)
                        number += 1
    return file.getvalue()
