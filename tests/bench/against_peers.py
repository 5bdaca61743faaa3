"""Times `npu bench` and its peers in turn, and prints the tables of docs/performance.md.

It needs ../shared, the build of tests/run and a quiet machine. For all peers:

    build/venv/bin/pip install openvino nncf mnn ai-edge-litert
    build/venv/bin/pip install --no-deps ncnn pnnx
    pipx install onnx2tf
    meson devenv -C build venv/bin/python ../tests/bench/against_peers.py [MODEL...]

Compiled and converted models are kept in build/bench. ResNet-18 is the one that
tests/run --full exports.
"""

import functools
import json
import os
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
FOLDER = ROOT / "build/bench"
PEERS = (sys.executable, "-B", SHARED / "tools/peers.py")
OTHER_PEERS = (sys.executable, "-B", Path(__file__).with_name("other_peers.py"))
ROUNDS = 3
MODELS = {
    "yolov8n": "",
    "yolo26n": "",
    "yolo11n": "",
    "yolov5n_fp16": "",
    "yolox_nano": "",
    "nanodet_320": "",
    "scrfd_500m": "",
    "yunet": "",
    "selfie_segmentation": "",
    "osnet": "",
    "deimv2_atto": "",
    "resnet18": "--mean 123.675,116.28,103.53 --std 58.395,57.12,57.375",
}


def output_of(*words: object, isa: str = "", check: bool = True) -> str:
    command = [str(word) for word in words]
    environment = {**os.environ, "NPU_ISA": isa}
    return subprocess.run(
        command, check=check, capture_output=True, text=True, env=environment
    ).stdout


def find_source(name: str) -> Path:
    stored = SHARED / f"models/{name}.onnx"
    return stored if stored.exists() else ROOT / f"build/models/{name}.onnx"


@functools.cache
def with_fixed_batch(name: str) -> Path:
    """The peers are timed on one input of a fixed shape, so a DETR's second gets a value."""
    model = onnx.load(find_source(name))
    constants = {each.name for each in model.graph.initializer}
    picture, *sizes = (each for each in model.graph.input if each.name not in constants)
    if not sizes:
        return find_source(name)
    picture.type.tensor_type.shape.dim[0].dim_value = 1
    for size in sizes:
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(np.full((1, 2), 320), size.name)
        )
    del model.graph.input[1:]
    onnx.save(model, path := FOLDER / f"{name}_fixed.onnx")
    return path


def compile_binary(name: str) -> Path:
    binary = FOLDER / f"{name}.npu"
    if not binary.exists():
        FOLDER.mkdir(exist_ok=True)
        options = ("--calib", SHARED / "data/calib", *MODELS[name].split())
        output_of("npu", "compile", find_source(name), "-o", binary, *options)
    return binary


def time_peers(name: str, threads: int) -> dict[str, float]:
    """A peer that is not installed, or that refuses the model, is left out."""
    source, quantized = with_fixed_batch(name), FOLDER / f"{name}.int8.onnx"
    own = FOLDER / f"{name}.xml"
    for command, path in (("quantize", quantized), ("nncf", own)):
        if not path.exists():
            output_of(*PEERS, command, source, SHARED / "data/calib", path, check=False)
    times = {}
    for kind, model in (("float", source), ("int8", quantized), ("nncf", own)):
        for line in output_of(*PEERS, "time", threads, model, check=False).splitlines():
            peer, _, milliseconds = line.split("\t")
            times[f"{peer} {kind}"] = float(milliseconds)
    for peer in ("ncnn", "mnn", "litert"):
        text = output_of(*OTHER_PEERS, peer, threads, source, FOLDER, check=False)
        for kind, milliseconds in re.findall(r"^(float|int8)\t(.+)", text, re.MULTILINE):
            times[f"{peer} {kind}"] = float(milliseconds)
    return times


def measure(name: str, threads: int, isas: list[str]) -> dict[str, float]:
    """Median milliseconds by runtime. Each round gives us another picture."""
    times = defaultdict(list)
    bench = ("npu", "bench", compile_binary(name), "--json", "--threads", threads, "--score", 0.25)
    for picture in sorted((SHARED / "data/val/images").iterdir())[:ROUNDS]:
        for isa in isas:
            times[isa].append(
                json.loads(output_of(*bench, "--input", picture, isa=isa))["median_ms"]
            )
        for peer, milliseconds in time_peers(name, threads).items():
            times[peer].append(milliseconds)
    return {runtime: statistics.median(each) for runtime, each in times.items()}


def main() -> None:
    machine = json.loads(output_of("npu", "doctor", "--json"))
    isas = [isa for isa in machine["instruction_sets"] if isa != "scalar"] or ["scalar"]
    names = ("onnxruntime", "openvino", "mnn", "litert")
    peers = [f"{peer} {kind}" for peer in names for kind in ("float", "int8")]
    columns = [*isas, *peers[:4], "openvino nncf", *peers[4:], "ncnn float"]
    print(f"{machine['processor']}; milliseconds\n")
    print(f"| model | threads | speed over the fastest peer | {' | '.join(columns)} |")
    print("|---" * (3 + len(columns)) + "|")
    for name in sys.argv[1:] or MODELS:
        for threads in (2, 1) if name == "yolov8n" else (2,):
            times = measure(name, threads, isas)
            of_peers = [ms for runtime, ms in times.items() if runtime not in isas]
            cells = " | ".join(f"{times[each]:.1f}" if each in times else "" for each in columns)
            ratio = f"{min(of_peers) / times[isas[0]]:.2f}" if of_peers else ""
            print(f"| {name} | {threads} | {ratio} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
