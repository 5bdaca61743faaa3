"""Times YOLOv8n on video with and without lossy reuse, and prints the table of docs/performance.md.

It needs what against_peers.py needs:

    meson devenv -C build venv/bin/python ../tests/bench/reuse.py
"""

import json
import statistics
import sys
from pathlib import Path
from typing import Any

from against_peers import FOLDER, ROOT, ROUNDS, SHARED, compile_binary, output_of, time_peers

Boxes = list[dict[str, Any]]
STREET = ROOT / "build/vtest.avi"
NOISE = "noise=alls=5:allf=t"
# By name: the source, and FFmpeg's filter. The noise has a deviation of about three grey levels.
CLIPS = {
    "vtest.avi": (STREET, ""),
    "cars": (SHARED / "data/video/car-detection.mp4", ""),
    "bottles": (SHARED / "data/video/bottle-detection.mp4", ""),
    "cars, with noise": (SHARED / "data/video/car-detection.mp4", NOISE),
    "bottles, with noise": (SHARED / "data/video/bottle-detection.mp4", NOISE),
    "vtest.avi, panned": (STREET, "trim=end_frame=200,crop=640:480:64+64*sin(n/8):48+48*cos(n/8)"),
}


def filtered(source: Path, filters: str, name: str) -> Path:
    if not filters:
        return source
    path = FOLDER / f"{name}.nut"
    if not path.exists():
        output_of("ffmpeg", "-i", source, "-an", "-vf", filters, "-c:v", "rawvideo", path)
    return path


def find_boxes(binary: Path, clip: Path, reuse: str) -> list[Boxes]:
    found = output_of("npu", "run", binary, clip, "--reuse", reuse, "--score", 0.1)
    return [json.loads(line)["detections"] for line in found.splitlines()]


def judge(found: list[Boxes], truth: list[Boxes], only: int | None = None) -> str:
    """The outside judge's agreement, of all classes or of only one."""
    paths = [FOLDER / "found.jsonl", FOLDER / "truth.jsonl"]
    for path, frames in zip(paths, (found, truth), strict=True):
        kept = ([box for box in boxes if only in (None, box["class"])] for boxes in frames)
        rows = (json.dumps({"file": str(i), "detections": each}) for i, each in enumerate(kept))
        path.write_text("\n".join(rows))
    figure = output_of(
        sys.executable, "-B", SHARED / "tools/reference.py", "agreement", *paths, check=False
    )
    return f"{float(figure):.1f}" if figure and float(figure) >= 0 else ""


def compare(found: list[Boxes], truth: list[Boxes]) -> str:
    tenth = len(truth) // 10
    classes = [box["class"] for boxes in truth for box in boxes if box["score"] >= 0.25]
    commonest = judge(found, truth, statistics.mode(classes))
    return f"{judge(found, truth)} | {judge(found[-tenth:], truth[-tenth:])} | {commonest}"


def main() -> None:
    binary = compile_binary("yolov8n")
    print("| clip | off | on | speed over off | over the fastest peer | MACs, off | on", end="")
    print(" | agreement | in the last tenth | of the commonest class |\n" + "|---" * 10 + "|")
    for name, (source, filters) in CLIPS.items():
        clip = filtered(source, filters, name)
        bench = ("npu", "bench", binary, "--json", "--threads", 2, "--input", clip, "--reuse")
        rounds = [
            {reuse: json.loads(output_of(*bench, reuse)) for reuse in ("off", "on")}
            for _ in range(ROUNDS)
        ]
        off, on = (
            statistics.median(each[reuse]["mean_ms"] for each in rounds) for reuse in ("off", "on")
        )
        peer = min(time_peers("yolov8n", 2).values())
        shares = " | ".join(f"{each['computed_share']:.0%}" for each in rounds[0].values())
        figures = compare(find_boxes(binary, clip, "on"), find_boxes(binary, clip, "off"))
        times = f"{off:.1f} | {on:.1f} | {off / on:.2f} | {peer / on:.1f}"
        print(f"| {name} | {times} | {shares} | {figures} |", flush=True)

    # What any change at all costs in agreement, since it has the layers round another way.
    nudged = filtered(STREET, "lutyuv=y=val+1", "nudged")
    floor = compare(find_boxes(binary, nudged, "off"), find_boxes(binary, STREET, "off"))
    print(f"| vtest.avi, one grey level brighter, with no reuse | | | | | | | {floor} |")


if __name__ == "__main__":
    main()
