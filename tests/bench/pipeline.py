"""What YOLOv8n costs besides its layers: opening, memory, 1080p frames, and the elements.

It needs what against_peers.py needs:

    meson devenv -C build venv/bin/python ../tests/bench/pipeline.py
"""

import json
import re
import statistics
import tempfile
from pathlib import Path

from against_peers import ROOT, SHARED, compile_binary, output_of

ROUNDS, LOOPS, FRAMES = 15, 100, 4
CAPS = "video/x-raw,format=NV12,width=1920,height=1080,framerate=30/1"


def trace_latency(folder: str, pipeline: str, flags: str) -> str:
    log = Path(folder, "trace")
    tracer = f"GST_TRACERS=latency(flags={flags})"
    tracing = (tracer, "GST_DEBUG=GST_TRACER:7", f"GST_DEBUG_FILE={log}")
    output_of("env", *tracing, "gst-launch-1.0", "-q", *pipeline.split())
    return log.read_text()


def tracker_share(folder: str, binary: Path) -> float:
    """nputrack's mean time for a frame of vtest.avi, over npuinfer's."""
    pipeline = (
        f"filesrc location={ROOT}/build/vtest.avi ! decodebin ! identity eos-after={2 * LOOPS}"
        f" ! npuinfer model-file={binary} ! npunms ! nputrack ! fakesink"
    )
    log = trace_latency(folder, pipeline, "element")
    tracker, model = (
        statistics.mean(map(int, re.findall(rf"\(string\){name}0, .* time=\(guint64\)(\d+)", log)))
        for name in ("nputrack", "npuinfer")
    )
    return tracker / model


def pipeline_milliseconds(folder: str, binary: Path) -> float:
    """A frame's median time from the source to the sink, by GStreamer's latency tracer."""
    pipeline = (
        f"multifilesrc location={folder}/%d.nv12 loop=true caps={CAPS} num-buffers={LOOPS}"
        f" ! npuinfer model-file={binary} ! npunms ! npuoverlay ! fakesink"
    )
    log = trace_latency(folder, pipeline, "pipeline")
    times = re.findall(r" latency, .* time=\(guint64\)(\d+)", log)
    return statistics.median(map(int, times)) / 1e6


def record_frames(picture: Path, folder: str) -> Path:
    """Writes the picture in different lights, so that no frame can reuse the one before.

    Returns the same frames as a video.
    """
    for index in range(FRAMES):
        recording = (
            f"filesrc location={picture} ! jpegdec ! videoconvert ! videoscale add-borders=false"
            f" ! videobalance brightness={index / 50} ! imagefreeze num-buffers=1 ! {CAPS}"
            f" ! filesink location={folder}/{index}.nv12"
        )
        output_of("gst-launch-1.0", "-q", *recording.split())
    raw = ("-f", "image2", "-loop", 1, "-c:v", "rawvideo", "-pix_fmt", "nv12", "-s", "1920x1080")
    video = Path(folder, "frames.nut")
    output_of("ffmpeg", *raw, "-i", f"{folder}/%d.nv12", "-frames:v", LOOPS, "-c", "copy", video)
    return video


def main() -> None:
    binary = compile_binary("yolov8n")
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        picture = min((SHARED / "data/val/images").iterdir())
        video = record_frames(picture, folder)
        options = ("--input", picture, "--frames", LOOPS, "--json")
        for _ in range(ROUNDS):
            bench = json.loads(output_of("npu", "bench", binary, *options))
            on_video = json.loads(output_of("npu", "bench", binary, "--input", video, "--json"))
            pipeline = pipeline_milliseconds(folder, binary)
            costs = json.loads(output_of(ROOT / "build/tests/frame-cost", binary))
            rounds.append(
                {
                    "opening the binary, ms": costs["opening_ms"],
                    "resident memory above an idle process, MiB": costs["memory_mib"],
                    "preprocessing 1080p NV12, % of `npu bench`'s frame": (
                        100 * costs["preprocessing_ms"] / bench["median_ms"]
                    ),
                    "`npuinfer ! npunms ! npuoverlay` on it, % of `npu bench`'s rate there": (
                        100 * on_video["median_ms"] / pipeline
                    ),
                    "`nputrack` on vtest.avi, % of `npuinfer`'s time": (
                        100 * tracker_share(folder, binary)
                    ),
                }
            )
    print("| YOLOv8n | median |\n|---|---|")
    for title in rounds[0]:
        print(f"| {title} | {statistics.median(each[title] for each in rounds):.1f} |")


if __name__ == "__main__":
    main()
