"""What YOLOv8n costs besides its layers: opening, memory, 1080p frames, and the elements.

It needs what against_peers.py needs:

    meson devenv -C build venv/bin/python ../tests/bench/pipeline.py
"""

import json
import statistics
import tempfile
import time
from pathlib import Path

from against_peers import ROOT, SHARED, compile_binary, output_of

ROUNDS, LOOPS, FRAMES = 5, 400, 4
CAPS = "video/x-raw,format=NV12,width=1920,height=1080,framerate=30/1"


def seconds_of(pipeline: str) -> float:
    start = time.perf_counter()
    output_of("gst-launch-1.0", "-q", *pipeline.split())
    return time.perf_counter() - start


def pipeline_milliseconds(folder: str, binary: Path) -> float:
    """For each frame, beyond what starting and reading the frames take."""
    source = f"multifilesrc location={folder}/%d.nv12 loop=true caps={CAPS} num-buffers="
    elements = f"npuinfer model-file={binary} ! npunms ! npuoverlay ! fakesink"
    added = [
        seconds_of(f"{source}{count} ! {elements}") - seconds_of(f"{source}{count} ! fakesink")
        for count in (10, 10 + LOOPS)
    ]
    return 1000 * (added[1] - added[0]) / LOOPS


def main() -> None:
    binary = compile_binary("yolov8n")
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        picture = min((SHARED / "data/val/images").iterdir())
        seconds_of(
            f"filesrc location={picture} ! jpegdec ! videoconvert ! videoscale ! imagefreeze"
            f" num-buffers={FRAMES} ! {CAPS} ! multifilesink location={folder}/%d.nv12"
        )
        for _ in range(ROUNDS):
            bench = json.loads(output_of("npu", "bench", binary, "--input", picture, "--json"))
            pipeline = pipeline_milliseconds(folder, binary)
            costs = json.loads(output_of(ROOT / "build/tests/frame-cost", binary))
            rounds.append(
                {
                    "opening the binary, ms": costs["opening_ms"],
                    "resident memory above an idle process, MiB": costs["memory_mib"],
                    "preprocessing 1080p NV12, % of `npu bench`'s frame": (
                        100 * costs["preprocessing_ms"] / bench["median_ms"]
                    ),
                    "`npuinfer ! npunms ! npuoverlay` on it, % of `npu bench`'s frame rate": (
                        100 * 1000 / pipeline / bench["fps"]
                    ),
                }
            )
    print("| YOLOv8n | median |\n|---|---|")
    for title in rounds[0]:
        print(f"| {title} | {statistics.median(each[title] for each in rounds):.1f} |")


if __name__ == "__main__":
    main()
