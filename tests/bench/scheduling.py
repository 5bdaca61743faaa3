"""How the scheduler's time grows with the layers: python scheduling.py, with `npu` on the path."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CHANNELS, SIDE, REPEATS = 32, 64, 3


def make_chain(layers: int) -> onnx.ModelProto:
    """3×3 convolutions, every second of which has a residual."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(layers):
        kernel = random.normal(0, 0.01, (CHANNELS, CHANNELS, 3, 3)).astype(np.float32)
        weights.append(numpy_helper.from_array(kernel, f"w{i}"))
        nodes.append(helper.make_node("Conv", [f"x{i}", f"w{i}"], [f"y{i}"], pads=[1] * 4))
        ending, inputs = ("Add", [f"y{i}", f"x{i - 1}"]) if i % 2 else ("Relu", [f"y{i}"])
        nodes.append(helper.make_node(ending, inputs, [f"x{i + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [1, CHANNELS, SIDE, SIDE])
        for i in (0, layers)
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=10)


def time_schedule(source: Path) -> float:
    command = ["npu", "compile", str(source), "-o", f"{source}.npu", "--precision", "int8", "-v"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return float(re.findall(r"scheduled in ([\d.]+) s", log)[0])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        before = None
        for layers in [int(word) for word in sys.argv[1:]] or [100, 1000]:
            source = Path(folder) / "chain.onnx"
            onnx.save(make_chain(layers), source)
            seconds = min(time_schedule(source) for _ in range(REPEATS))
            print(
                f"{layers} layers: {seconds:.3f} s"
                + (f", {seconds / before:.1f} times" if before else "")
            )
            before = seconds


if __name__ == "__main__":
    main()
