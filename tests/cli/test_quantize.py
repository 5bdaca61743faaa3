"""`npu quantize` writes standard ONNX, from which the same integers come again."""

import json

import numpy as np
import onnx
import pytest

from command import compile_and_run, compile_model, npu, refusal, run_tensors, save
from detectors import start, yolov5, yolov8, yolox
from graphs import Graph, small_network
from judges import float_outputs, worst_sqnr
from operator_cases import ALL_CASES, random_graph


def assert_round_trip(model, feed, folder, precision, *options):
    """Returns the QDQ model."""
    summary, direct = compile_and_run(model, feed, folder, precision, *options)
    qdq = folder / "qdq.onnx"
    data = ("--calib", folder / "calibration.npz", "--precision", precision, "--force")
    npu("quantize", folder / "model.onnx", "-o", qdq, *data, *options)
    onnx.checker.check_model(qdq)
    assert worst_sqnr(float_outputs(qdq, feed), direct) > (55 if precision == "int16" else 22)

    done = npu("compile", qdq, "-o", folder / "again.npu", "--json")
    assert "warning" not in done.stderr
    for key in ("head", "preprocessing", "labels", "score"):
        assert json.loads(done.stdout)[key] == summary[key]
    assert worst_sqnr(direct, run_tensors(folder / "again.npu", feed)) == np.inf
    return onnx.load(qdq)


@pytest.mark.parametrize("precision", ["int8", pytest.param("int16", marks=pytest.mark.full)])
@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=[pytest.mark.full] if index % 5 else [])
        for index, case in enumerate(ALL_CASES)
    ],
)
def test_an_operator_comes_back(case, precision, tmp_path):
    g = Graph()
    options = ("--std", 255) if case in ("focus", "spelled_layer_norm") else ()
    assert_round_trip(g.model(ALL_CASES[case](g)), g.feed, tmp_path, precision, *options)


@pytest.mark.parametrize(
    "seed",
    [pytest.param(seed, marks=[pytest.mark.full] if seed >= 3 else []) for seed in range(30)],
)
def test_a_random_graph_comes_back(seed, tmp_path):
    assert_round_trip(*random_graph(seed), tmp_path, ("int8", "int16", "auto")[seed % 3])


@pytest.mark.parametrize("build", [yolov5, yolov8, yolox])
def test_a_detector_comes_back_with_its_options(build, tmp_path):
    g, features = start()
    options = ("--mean", 1, "--std", 254, "--color", "bgr", "--resize", "crop", "--score", 0.4)
    assert_round_trip(g.model(build(g, features)), g.feed, tmp_path, "int8", *options)


@pytest.mark.parametrize(("precision", "opset"), [("int8", 13), ("int16", 21)])
def test_an_old_opset_is_raised(precision, opset, tmp_path):
    g = Graph(opset=7)
    x = g.Upsample(g.conv(g.input(1, 2, 4, 5), 2, 4), scales=[1.0, 1.0, 2.0, 2.0])
    x = g.Pad(g.Slice(x, starts=[1], ends=[6], axes=[2]), pads=[0, 0, 1, 0, 0, 0, 0, 1], value=2.0)
    left, right = g.Split(g.Softmax(g.Clip(x, min=-1.0), axis=2), axis=1, outputs=2)
    x = g.Add(g.Unsqueeze(g.ReduceSum(left, axes=[1], keepdims=0), axes=[0]), right)
    best = g.TopK(g.ReduceMax(x, axes=[2]), k=3, outputs=2)[0]
    qdq = assert_round_trip(g.model(x, best), g.feed, tmp_path, precision)
    assert qdq.opset_import[0].version == opset


def test_the_weights_are_integers(tmp_path):
    g = Graph()
    model = g.model(small_network(g, g.input(1, 3, 8, 12)))
    qdq = assert_round_trip(model, g.feed, tmp_path, "int8", "--std", 255)
    kernels = [each for each in qdq.graph.initializer if len(each.dims) == 4]
    assert [each.data_type for each in kernels] == [onnx.TensorProto.INT8] * 2
    command = ("quantize", tmp_path / "model.onnx", "-o", tmp_path / "f.onnx")
    assert "npu parse" in refusal(*command, "--precision", "float")


def uneven_depthwise(activation, spread):
    """The channels into the depthwise layer differ in size, and its weights make up for that."""
    g = Graph()
    sizes = np.geomspace(1, spread, 16, dtype=np.float32)[:, None, None, None]
    x = activation(g, g.Conv(g.input(1, 8, 24, 24), g.normal(16, 8, 1, 1) * sizes))
    x = g.Conv(x, g.normal(16, 1, 3, 3) / sizes, group=16)
    return g.model(g.conv(x, 16, 4)), g.feed


@pytest.mark.parametrize(
    ("activation", "spread"), [(lambda g, x: g.Relu(x), 300), (lambda g, x: g.silu(x), 20)]
)
def test_equalization_saves_a_depthwise_layer(activation, spread, tmp_path):
    model, feed = uneven_depthwise(activation, spread)
    wanted = float_outputs(model, feed)
    script = tmp_path / "plain.alls"
    script.write_text("pre_quantization_optimization(equalization, policy=disabled)")
    plain = compile_and_run(model, feed, tmp_path, "int8", "--script", script)[1]
    assert_round_trip(model, feed, tmp_path, "int8")
    got = run_tensors(tmp_path / "model.npu", feed)
    assert worst_sqnr(wanted, got) > max(worst_sqnr(wanted, plain) + 6, 28)

    # The user still sees the model's own values.
    files = (tmp_path / name for name in ("model.onnx", "model.npu", "sample.npz"))
    report = json.loads(npu("compare", *files, "--json", "--tensors", tmp_path / "all").stdout)
    assert report["first_diverging"] is None
    floats, ours = (dict(np.load(tmp_path / f"all/sample{end}.npz")) for end in (".float", ""))
    assert worst_sqnr(floats, ours) > 25


def test_parse_hands_its_options_on(tmp_path):
    g = Graph()
    source = save(g.model(small_network(g, g.input(1, 3, 8, 12))), tmp_path)
    npu("parse", source, "-o", tmp_path / "parsed.onnx", "--std", 2, "--color", "bgr")
    steps = compile_model(tmp_path / "parsed.onnx", tmp_path / "m.npu")["preprocessing"]
    assert (steps["std"], steps["color"]) == ([2, 2, 2], "bgr")
