"""Prints ncnn's median milliseconds on a model: time_ncnn.py THREADS MODEL.onnx FOLDER

The model is converted by pnnx into FOLDER.
"""

import importlib.metadata
import statistics
import subprocess
import sys
import time
from pathlib import Path

import ncnn
import numpy as np
import onnx


def convert(source: Path, folder: Path) -> Path:
    copy = folder / source.name
    graph = copy.with_suffix(".ncnn.param")
    if not graph.exists():
        copy.write_bytes(source.read_bytes())
        # Its Python wrapper would import PyTorch.
        program = str(importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx"))
        subprocess.run([program, copy.name, "fp16=0"], cwd=folder, check=True, capture_output=True)
    return graph


def main(threads: int, source: Path, folder: Path) -> None:
    graph = convert(source, folder)
    net = ncnn.Net()
    net.opt.num_threads = threads
    if net.load_param(str(graph)) or net.load_model(str(graph.with_suffix(".bin"))):
        sys.exit("ncnn refuses the model")
    sizes = [size.dim_value for size in onnx.load(source).graph.input[0].type.tensor_type.shape.dim]
    picture = np.random.default_rng(0).random(sizes[1:], np.float32)
    times = []
    for _ in range(35):
        start = time.perf_counter()
        with net.create_extractor() as extractor:
            extractor.input(net.input_names()[0], ncnn.Mat(picture))
            if any(extractor.extract(name)[0] for name in net.output_names()):
                sys.exit("ncnn fails on the model")
        times.append(1000 * (time.perf_counter() - start))
    print(statistics.median(times[5:]))


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]))
