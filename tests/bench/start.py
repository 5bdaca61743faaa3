"""How soon YOLOv8n's ONNX file gives its first line, with an empty cache and with a full one.

It needs what against_peers.py needs:

    meson devenv -C build venv/bin/python ../tests/bench/start.py
"""

import os
import statistics
import subprocess
import tempfile
import time

from against_peers import ROOT, SHARED

ROUNDS = 5
PIPELINE = (
    f"filesrc location={ROOT}/build/vtest.avi ! decodebin"
    f" ! npuinfer model-file={SHARED}/models/yolov8n.onnx ! npunms ! npuexport ! fakesink"
)


def play(cache: str, stops_early: bool) -> float:
    """The seconds from the start of the process to its first line."""
    start = time.perf_counter()
    with subprocess.Popen(
        ["gst-launch-1.0", "-q", *PIPELINE.split()],
        stdout=subprocess.PIPE,
        env={**os.environ, "XDG_CACHE_HOME": cache},
    ) as run:
        assert run.stdout
        next(run.stdout)
        seconds = time.perf_counter() - start
        if stops_early:
            run.kill()
        run.stdout.read()
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        # GStreamer keeps its registry in the cache too.
        subprocess.check_output("gst-inspect-1.0", env={**os.environ, "XDG_CACHE_HOME": cache})
        print(f"an empty cache: the first line after {play(cache, stops_early=False):.2f} s")
        first = statistics.median(play(cache, stops_early=True) for _ in range(ROUNDS))
        print(f"a full cache: the first line after {first:.2f} s")


if __name__ == "__main__":
    main()
