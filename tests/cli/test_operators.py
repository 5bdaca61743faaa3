"""Each device operator, at both widths, against ONNX Runtime."""

import pytest

from command import compile_and_run
from graphs import Graph
from judges import float_outputs, worst_sqnr
from operator_cases import CASES, random_graph


@pytest.mark.parametrize(("precision", "decibels"), [("int8", 27), ("int16", 60)])
@pytest.mark.parametrize("case", CASES)
def test_runs_on_the_device(case, precision, decibels, tmp_path):
    g = Graph()
    model = g.model(CASES[case](g))
    summary, got = compile_and_run(model, g.feed, tmp_path, precision)
    assert summary["host_nodes"] == []
    assert worst_sqnr(float_outputs(model, g.feed), got) >= decibels


@pytest.mark.parametrize(
    ("case", "layers"),
    [
        ("residual", 3),
        ("split_and_concat", 3),
        ("focus", 1),
        ("spelled_hard_swish", 1),
        ("spelled_layer_norm", 1),
    ],
)
def test_fuses_into_few_layers(case, layers, tmp_path):
    g = Graph()
    summary, _ = compile_and_run(g.model(CASES[case](g)), g.feed, tmp_path, "int8")
    assert len(summary["layers"]) == layers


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
