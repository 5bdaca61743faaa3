"""Each device operator, at both widths, against ONNX Runtime."""

import numpy as np
import pytest

from command import compile_and_run
from graphs import Graph
from judges import float_outputs, worst_sqnr
from operator_cases import ALL_CASES, grid_sample, random_graph


@pytest.mark.parametrize(("precision", "decibels"), [("int8", 27), ("int16", 60)])
@pytest.mark.parametrize("case", ALL_CASES)
def test_runs_on_the_device(case, precision, decibels, tmp_path):
    g = Graph()
    model = g.model(ALL_CASES[case](g))
    summary, got = compile_and_run(model, g.feed, tmp_path, precision)
    assert summary["host_nodes"] == []
    assert worst_sqnr(float_outputs(model, g.feed), got) >= decibels


@pytest.mark.parametrize(
    ("case", "layers"),
    [
        ("residual", 3),
        ("split_and_concat", 3),
        ("focus", 1),
        ("channel_shuffle", 4),
        ("spelled_hard_swish", 1),
        ("spelled_layer_norm", 1),
    ],
)
def test_fuses_into_few_layers(case, layers, tmp_path):
    g = Graph()
    options = ("--std", 255) if case == "focus" else ()
    summary, _ = compile_and_run(g.model(ALL_CASES[case](g)), g.feed, tmp_path, "int8", *options)
    assert len(summary["layers"]) == layers


def test_samples_a_volume_on_the_device(tmp_path):
    g = Graph(20)
    model = g.model(grid_sample(g, 3, 4, 2))
    summary, got = compile_and_run(model, g.feed, tmp_path, "int16")
    assert (summary["host_nodes"], summary["format_version"]) == ([], 2)
    assert worst_sqnr(float_outputs(model, g.feed), got) >= 60


@pytest.mark.parametrize("precision", ["int8", "float"])
@pytest.mark.parametrize(
    ("equation", "shapes", "macs", "is_on_device"),
    [
        ("tchw,cn->tnhw", [(2, 6, 9, 10), (6, 7)], 2 * 6 * 9 * 10 * 7, True),
        ("ab,bc,cd", [(3, 4), (4, 5), (5, 2)], 3 * 4 * 5 + 3 * 5 * 2, True),
        ("aab,bc->ac", [(3, 3, 4), (4, 5)], 3 * 4 * 5, False),
    ],
)
def test_counts_an_einsums_macs(equation, shapes, macs, is_on_device, precision, tmp_path):
    g = Graph()
    model = g.model(g.Einsum(*(g.input(*shape) for shape in shapes), equation=equation))
    summary, got = compile_and_run(model, g.feed, tmp_path, precision)
    assert summary["macs"] == macs
    assert summary["device_macs"] == (macs if is_on_device and precision != "float" else 0)
    assert worst_sqnr(float_outputs(model, g.feed), got) >= 27


@pytest.mark.parametrize(
    "seed",
    [pytest.param(seed, marks=[pytest.mark.full] if seed >= 15 else []) for seed in range(100)],
)
def test_random_graph(seed, tmp_path):
    model, feed = random_graph(seed)
    wanted = float_outputs(model, feed)
    for precision, decibels in (("int8", 20), ("int16", 60)):
        summary, got = compile_and_run(model, feed, tmp_path, precision)
        assert summary["host_nodes"] == []
        assert worst_sqnr(wanted, got) >= decibels


@pytest.mark.parametrize("opset", [13, 19, 22])
@pytest.mark.parametrize("seed", range(6))
def test_pooling_starts_no_window_beyond_the_input(seed, opset, tmp_path):
    g = Graph(opset, seed)
    x, outputs = g.input(1, 2, 5, 7), []
    for _ in range(6):
        kernel = g.random.integers(1, 4, 2)
        shape = {"kernel_shape": kernel, "strides": g.random.integers(1, 5, 2), "ceil_mode": 1}
        shape["pads"] = g.random.integers(0, np.tile(kernel, 2))
        outputs += [g.MaxPool(x, **shape), g.AveragePool(x, **shape)]
        outputs += [g.AveragePool(x, count_include_pad=1, **shape)]
    model = g.model(*outputs)
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    for precision in ("float", "int16"):
        got = compile_and_run(model, g.feed, tmp_path, precision)[1]
        assert worst_sqnr(float_outputs(model, g.feed), got) >= 60
