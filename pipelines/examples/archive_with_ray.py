"""Runs a folder of videos through Ray Data into Parquet, with a row for each frame.

It needs the extra gstnpu[ray]. Ray runs on this machine, unless RAY_ADDRESS names a cluster. There,
every machine needs gstnpu, and both folders under the same paths.
"""

import argparse
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

import gstnpu

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
import ray

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".ts", ".mts", ".mpg"}
# The fields of `npu run`'s lines. They are stated, since a video may have no detections.
DETECTION = pa.struct(
    {
        "label": pa.string(),
        "class": pa.int32(),
        "score": pa.float32(),
        "box": pa.list_(pa.float32()),
        "track": pa.int32(),
    }
)
ROW = pa.schema(
    {
        "file": pa.string(),
        "frame": pa.int64(),
        "pts": pa.int64(),
        "width": pa.int32(),
        "height": pa.int32(),
        "detections": pa.list_(DETECTION),
    }
)


def to_row(file: str, frame: gstnpu.Frame) -> dict[str, Any]:
    height, width = frame.picture.shape[:2]
    boxes = [(x.label, x.class_id, x.score, x.box, x.track) for x in frame.detections]
    return dict(zip(ROW.names, (file, frame.index, frame.pts, width, height, boxes), strict=True))


def run_videos(batch: pa.Table, model: gstnpu.Model, every: int) -> Iterator[pa.Table]:
    """Ray runs this again if its worker dies, and a binary then gives the same rows."""
    for file in batch["file"].to_pylist():
        rows = (to_row(file, frame) for frame in model.stream(file, track=True, every=every))
        while some := list(islice(rows, 10000)):
            yield pa.Table.from_pylist(some, ROW)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a .npu file")
    parser.add_argument("videos", type=Path, help="a folder")
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--every", type=int, default=1, help="runs only every Nth frame")
    arguments = parser.parse_args()
    found = sorted(arguments.videos.absolute().rglob("[!.]*"))
    files = [{"file": str(path)} for path in found if path.suffix.lower() in SUFFIXES]
    if not files:
        parser.error(f"{arguments.videos} holds no videos")
    if any(arguments.output.glob("*")):
        parser.error(f"{arguments.output} is not empty, and its rows would mix with the new ones")

    # Ray gives each task one processor, and sends it the pickled model.
    options = {"model": gstnpu.Model(arguments.model, threads=1), "every": arguments.every}
    ray.init(include_dashboard=False)
    videos = ray.data.from_items(files, override_num_blocks=len(files))
    rows = videos.map_batches(
        run_videos, batch_size=None, batch_format="pyarrow", fn_kwargs=options
    )
    rows.write_parquet(str(arguments.output.absolute()))


if __name__ == "__main__":
    main()
