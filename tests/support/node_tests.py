"""ONNX's own tests of single nodes, from Debian's libonnx-testdata."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from judges import float_outputs

FOLDER = Path("/usr/share/libonnx-testdata/data/node")

# The inputs that hold weights or settings, where they are not all but the first.
DATA_INPUTS = dict.fromkeys(
    ("Add", "Concat", "Div", "MatMul", "Max", "Mean", "Min", "Mul", "Sub", "Sum"), 99
)


def load(folder):
    """The model, its feed and its outputs, if ONNX Runtime passes it on plain tensors."""
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    if not all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output]):
        return None

    def read(kind, ports):
        paths = (folder / f"test_data_set_0/{kind}_{i}.pb" for i in range(len(ports)))
        return {
            port.name: numpy_helper.to_array(onnx.load_tensor(path))
            for port, path in zip(ports, paths, strict=True)
        }

    try:
        feed, wanted = read("input", graph.input), read("output", graph.output)
        for name, got in float_outputs(model, feed).items():
            assert got.shape == wanted[name].shape
            if got.dtype.kind == "f":
                np.testing.assert_allclose(got, wanted[name], 1e-3, 1e-7)
            else:
                assert got.tolist() == wanted[name].tolist()
    except Exception:
        return None
    return (
        model,
        {name: a.astype(str) if a.dtype == object else a for name, a in feed.items()},
        wanted,
    )


def bind_constants(model, feed):
    """Makes the weights and the shapes initializers. Returns what is left of the feed."""
    graph = model.graph
    kept = DATA_INPUTS.get(graph.node[0].op_type, 1)
    for port in graph.input[kept:]:
        graph.initializer.append(numpy_helper.from_array(feed[port.name], port.name))
    del graph.input[kept:]
    return {port.name: feed[port.name] for port in graph.input}
