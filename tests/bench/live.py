"""Live streams of 30 frames a second, on a model that cannot keep up. The cameras are stand-ins.

It needs what against_peers.py needs:

    meson devenv -C build venv/bin/python ../tests/bench/live.py
"""

import json
import re
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path

from against_peers import compile_binary

SECONDS = 20
# Reuse would leave nothing to compute of a picture that stands still.
CAMERA = (
    f"videotestsrc is-live=true pattern=snow num-buffers={30 * SECONDS}"
    " ! video/x-raw,format=NV12,width=640,height=480,framerate=30/1"
)


def run_streams(count: int, options: str) -> tuple[list[dict], list[float]]:
    """The lines, each with the time at which it came, and the resident MiB after each second."""
    pipeline = " ".join(
        f"{CAMERA} ! npuinfer model-file={compile_binary('yolov8n')} {options} ! npunms ! nputrack"
        f" ! npuexport stream={stream} ! fakesink"
        for stream in range(count)
    )
    lines: list[dict] = []
    memory = []
    with subprocess.Popen(
        ["gst-launch-1.0", "-q", *pipeline.split()], stdout=subprocess.PIPE
    ) as run:
        for text in run.stdout or ():
            lines.append(json.loads(text) | {"came": time.monotonic()})
            if len(lines) % (30 * count) == 1:
                status = Path(f"/proc/{run.pid}/status").read_text()
                memory.append(int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024)
    return lines, memory


def main() -> None:
    # Seventeen runs for each frame make the model slow.
    lines, memory = run_streams(1, "tiles=4x4")
    seconds = lines[-1]["came"] - lines[0]["came"]
    ages = [(line["pts"] - line["source_pts"]) / 1e6 for line in lines if "source_pts" in line]
    delays = [1000 * line["came"] - line["pts"] / 1e6 for line in lines]
    rate, results = (len(lines) - 1) / seconds, len(ages) / seconds
    print(f"one stream: {rate:.1f} frames and {results:.1f} results a second")
    for title, values in (
        ("a frame's delay, ms", delays),
        ("a result's age, ms", ages),
        ("memory, MiB", memory[2:]),
    ):
        quarter = len(values) // 4
        change = statistics.median(values[-quarter:]) - statistics.median(values[:quarter])
        print(f"  {title}: {change:+.1f} from the first quarter to the last")
    for options in ("reuse=off", "reuse=on"):
        alone = run_streams(1, options)[1][-1]
        lines, memory = run_streams(8, options)
        shares = Counter(line["stream"] for line in lines if "source_pts" in line).values()
        print(f"eight streams with {options}: {min(shares)} to {max(shares)} results each")
        print(f"  of {len(lines) / 8} frames, in {memory[-1]:.0f} MiB where one has {alone:.0f}")


if __name__ == "__main__":
    main()
