"""Times a model in a runtime for small devices: other_peers.py PEER THREADS MODEL.onnx FOLDER

PEER is ncnn, mnn or litert. The peer's own tools convert and quantize the model into FOLDER.
Each line that is printed has a precision, a tab and the median milliseconds.
"""

import importlib.metadata
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import onnx

SAMPLES = Path(__file__).resolve().parents[3] / "shared/data/calib"
SAMPLE_COUNT = 16
Runs = Iterator[tuple[str, Callable[[], object]]]


def input_of(source: Path) -> tuple[str, list[int]]:
    port = onnx.load(source).graph.input[0]
    return port.name, [size.dim_value for size in port.type.tensor_type.shape.dim]


def size_of(source: Path) -> tuple[int, int]:
    """The width and the height."""
    shape = input_of(source)[1]
    return (shape[3], shape[2]) if shape[1] == 3 else (shape[2], shape[1])


def noise(shape: list[int]) -> np.ndarray:
    return np.random.default_rng(0).random(shape, np.float32)


def in_ncnn(threads: int, source: Path, folder: Path) -> Runs:
    """Its wheel has no quantizer."""
    ncnn = importlib.import_module("ncnn")
    copy = folder / source.name
    graph = copy.with_suffix(".ncnn.param")
    if not graph.exists():
        copy.write_bytes(source.read_bytes())
        # Its Python wrapper would import PyTorch.
        program = str(importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx"))
        subprocess.run([program, copy.name, "fp16=0"], cwd=folder, check=True, capture_output=True)
    net = ncnn.Net()
    net.opt.num_threads = threads
    if net.load_param(str(graph)) or net.load_model(str(graph.with_suffix(".bin"))):
        sys.exit("ncnn refuses the model")
    picture = noise(input_of(source)[1][1:])

    def run() -> None:
        with net.create_extractor() as extractor:
            extractor.input(net.input_names()[0], ncnn.Mat(picture))
            if any(extractor.extract(name)[0] for name in net.output_names()):
                sys.exit("ncnn fails on the model")

    yield "float", run


def in_mnn(threads: int, source: Path, folder: Path) -> Runs:
    # These are under MNN's Python commands, which would also send reports to its makers.
    tools, engine = (importlib.import_module(name) for name in ("_tools", "_mnncengine"))

    def open_run(path: Path) -> Callable[[], object]:
        interpreter = engine.Interpreter(str(path))
        session = interpreter.createSession({"numThread": threads})
        return lambda: interpreter.runSession(session) and sys.exit("MNN fails on the model")

    plain, quantized = (folder / f"{source.stem}.{end}" for end in ("mnn", "int8.mnn"))
    if not plain.exists():
        tools.mnnconvert(["", "-f", "ONNX", "--modelFile", str(source), "--MNNModel", str(plain)])
    yield "float", open_run(plain)
    if not quantized.exists():
        settings = dict(zip(("width", "height"), size_of(source), strict=True)) | {
            "format": "RGB",
            "mean": [0.0] * 3,
            "normal": [1 / 255] * 3,
            "path": f"{SAMPLES}/",
            "used_image_num": SAMPLE_COUNT // 4,
            "feature_quantize_method": "KL",
            "weight_quantize_method": "MAX_ABS",
        }
        (folder / "mnn.json").write_text(json.dumps(settings))
        tools.mnnquant(["", str(plain), str(quantized), str(folder / "mnn.json")])
    yield "int8", open_run(quantized)


def convert_for_litert(source: Path, folder: Path) -> None:
    paths = sorted(SAMPLES.iterdir())[:SAMPLE_COUNT]
    pictures = (np.asarray(cv2.imread(str(path))) for path in paths)
    samples = np.stack([cv2.resize(picture, size_of(source)) for picture in pictures]) / 255
    folder.mkdir()
    np.save(folder / "samples.npy", samples.astype(np.float32))
    # Unless it finds this file, onnx2tf downloads it.
    np.save(
        folder / "calibration_image_sample_data_20x128x128x3_float32.npy", noise([20, 128, 128, 3])
    )
    name, shape = input_of(source)
    (folder / "model.onnx").write_bytes(source.read_bytes())
    options = ["-oiqt", "-cind", name, "samples.npy", "[[[[0,0,0]]]]", "[[[[1,1,1]]]]"]
    options += [] if shape[1] == 3 else ["-kat", name]
    program = Path(shutil.which(os.environ.get("NPU_ONNX2TF", "onnx2tf")) or "onnx2tf").resolve()
    command = [str(program), "-i", "model.onnx", "-o", ".", "-osd", "-n", *options]
    # Without the onnxsim that is installed beside it, it writes models that LiteRT cannot run.
    environment = {**os.environ, "PATH": f"{program.parent}:{os.environ['PATH']}"}
    subprocess.run(command, cwd=folder, env=environment, check=False, capture_output=True)


def in_litert(threads: int, source: Path, folder: Path) -> Runs:
    litert = importlib.import_module("ai_edge_litert.interpreter")
    folder /= f"{source.stem}.litert"
    if not folder.exists():
        convert_for_litert(source, folder)
    for precision, name in (("float", "float32"), ("int8", "full_integer_quant")):
        interpreter = litert.Interpreter(str(folder / f"model_{name}.tflite"), num_threads=threads)
        interpreter.allocate_tensors()
        yield precision, interpreter.invoke


def main(peer: str, threads: str, source: str, folder: str) -> None:
    runs = {"ncnn": in_ncnn, "mnn": in_mnn, "litert": in_litert}[peer]
    for precision, run in runs(int(threads), Path(source), Path(folder)):
        times = []
        for _ in range(35):
            start = time.perf_counter()
            run()
            times.append(1000 * (time.perf_counter() - start))
        print(f"\n{precision}\t{statistics.median(times[5:])}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
