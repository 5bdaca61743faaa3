"""Times `npu bench` and its peers in turn, and prints the table of docs/performance.md.

It needs ../shared, a quiet machine, and OpenVINO (`build/venv/bin/pip install openvino`):

    meson devenv -C build venv/bin/python ../tests/bench/against_peers.py
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"
MODEL = SHARED / "models/yolov8n.onnx"
PEERS = (sys.executable, "-B", SHARED / "tools/peers.py")
ROUNDS, THREADS = 3, 2


def output_of(*words: object, isa: str = "") -> str:
    command = [str(word) for word in words]
    environment = {**os.environ, "NPU_ISA": isa}
    return subprocess.run(
        command, check=True, capture_output=True, text=True, env=environment
    ).stdout


def measure(binary: Path, quantized: Path, threads: int, isas: list[str]) -> dict[str, float]:
    """Median milliseconds by runtime. Each round gives us another picture."""
    times = defaultdict(list)
    for picture in sorted((SHARED / "data/val/images").iterdir())[:ROUNDS]:
        for isa in isas:
            text = output_of(
                "npu", "bench", binary, "--json", "--threads", threads, "--input", picture, isa=isa
            )
            times[f"gst-npu, {isa}"].append(json.loads(text)["median_ms"])
        for line in output_of(*PEERS, "time", threads, MODEL, quantized).splitlines():
            peer, name, milliseconds = line.split("\t")
            times[f"{peer}, {'float' if name == MODEL.name else 'int8'}"].append(
                float(milliseconds)
            )
    return {runtime: statistics.median(each) for runtime, each in times.items()}


def print_table(processor: str, times: dict[str, float]) -> None:
    fastest_peer = min(ms for runtime, ms in times.items() if not runtime.startswith("gst-npu"))
    print(f"{processor}\n\n| runtime | median, ms | speed over the fastest peer |\n|---|---|---|")
    for runtime, milliseconds in times.items():
        print(f"| {runtime} | {milliseconds:.1f} | {fastest_peer / milliseconds:.2f} |")


def main() -> None:
    machine = json.loads(output_of("npu", "doctor", "--json"))
    isas = [isa for isa in machine["instruction_sets"] if isa != "scalar"] or ["scalar"]
    with tempfile.TemporaryDirectory() as folder:
        binary, quantized = Path(folder, "model.npu"), Path(folder, "int8.onnx")
        output_of("npu", "compile", MODEL, "--calib", SHARED / "data/calib", "-o", binary)
        output_of(*PEERS, "quantize", MODEL, SHARED / "data/calib", quantized)
        print_table(machine["processor"], measure(binary, quantized, THREADS, isas))


if __name__ == "__main__":
    main()
