"""What the device cannot run goes to the host, and no more than that."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from command import compile_and_run, compile_model, npu, refusal, run_tensors, save
from graphs import Graph, small_network
from judges import assert_same, float_outputs, worst_sqnr


def sandwich():
    g = Graph()
    first = g.conv(g.input(1, 4, 6, 6), 4, 8, 3)
    between = g.CumSum(g.Neg(g.Trilu(first)), 1)
    return g.model(g.Add(g.conv(between, 8, 8), first)), g.feed


def test_convolutions_stay_on_the_device_and_light_work_does_not_bounce(tmp_path):
    model, feed = sandwich()
    summary, got = compile_and_run(model, feed, tmp_path, "int16")
    assert summary["host_nodes"] == ["Trilu_1", "Neg_2", "CumSum_3"]
    assert summary["device_macs"] == summary["macs"] == 36 * 8 * (36 + 8)
    assert worst_sqnr(float_outputs(model, feed), got) > 60
    assert "no layer for Trilu: Trilu_1" in npu("inspect", tmp_path / "model.npu").stdout


def test_loops_and_shapes_that_follow_the_data(tmp_path):
    g = Graph()
    x = g.input(1, 2, 5, 5)
    features = g.conv(x, 2, 3)
    value = helper.make_tensor_value_info
    scalars = [value("i", TensorProto.INT64, []), value("go", TensorProto.BOOL, [])]
    nodes = [
        helper.make_node("Add", ["sum", features], ["next"]),
        helper.make_node("Identity", ["go"], ["on"]),
    ]
    results = [value("on", TensorProto.BOOL, []), value("next", 1, None)]
    body = helper.make_graph(nodes, "body", [*scalars, value("sum", 1, None)], results)
    places = g.NonZero(g.Greater(x, 1.0))
    total = g.Loop(g.input(value=np.array(3)), True, features, body=body)
    model = g.model(places, total)
    summary, got = compile_and_run(model, g.feed, tmp_path, "int16")
    assert summary["device_macs"] == summary["macs"] > 0
    assert worst_sqnr(float_outputs(model, g.feed), got) > 60
    other = {x: g.feed[x] * 0, "x1": np.array(0)}
    assert run_tensors(tmp_path / "model.npu", other)[places].shape == (4, 0)


def test_a_sequence_reaches_across_the_device(tmp_path):
    g = Graph()
    parts = g.SplitToSequence(g.input(2, 3, 4, 4), axis=0)
    y = g.conv(g.SequenceAt(parts, 0), 3, 3)
    model = g.model(g.ConcatFromSequence(g.SequenceInsert(parts, y), axis=0))
    summary, got = compile_and_run(model, g.feed, tmp_path, "int16")
    assert summary["device_macs"] > 0
    assert worst_sqnr(float_outputs(model, g.feed), got) > 60


def test_outputs_that_are_constants_or_inputs(tmp_path):
    g = Graph()
    x = g.input(2, 3)
    model = g.model(g.Shape(x), x)
    assert_same(float_outputs(model, g.feed), compile_and_run(model, g.feed, tmp_path, "int8")[1])


def test_only_a_binary_with_host_nodes_needs_onnx_runtime(tmp_path):
    missing = {"NPU_ONNXRUNTIME": str(tmp_path / "none.so")}
    g = Graph()
    compile_model(
        save(g.model(small_network(g, g.input(1, 3, 8, 8))), tmp_path), tmp_path / "d.npu"
    )
    assert run_tensors(tmp_path / "d.npu", g.feed, env=missing)
    compile_model(save(sandwich()[0], tmp_path), tmp_path / "h.npu")
    assert npu("bench", tmp_path / "h.npu", "--frames", 1).stderr == ""
    assert "Install ONNX Runtime" in npu("bench", tmp_path / "h.npu", env=missing, status=1).stderr


def test_an_index_beyond_its_table_is_an_error(tmp_path):
    g = Graph()
    model = g.model(g.Gather(g.normal(10, 4), g.input(value=np.array([1, 2]))))
    compile_model(save(model, tmp_path), tmp_path / "m.npu")
    np.save(tmp_path / "bad.npy", np.array([1, 10]))
    message = refusal(
        "run", tmp_path / "m.npu", tmp_path / "bad.npy", "--tensors", tmp_path / "out"
    )
    assert "index 10, but its table has 10 rows" in message


@pytest.mark.parametrize(("operator", "kind"), [("Div", "int64"), ("Mod", "uint16")])
def test_an_integer_division_by_zero_is_an_error(operator, kind, tmp_path):
    g = Graph()
    numbers = [g.input(value=np.array(each, kind)) for each in ([7, 60000], [2, 50001])]
    model = g.model(getattr(g, operator)(*numbers))
    # Compiling times the binary on made-up integers, which are zeros.
    assert_same(float_outputs(model, g.feed), compile_and_run(model, g.feed, tmp_path, "float")[1])
    np.savez(tmp_path / "bad.npz", **g.feed | {numbers[1]: np.array([2, 0], kind)})
    command = ("run", tmp_path / "model.npu", tmp_path / "bad.npz", "--tensors", tmp_path / "out")
    assert f"division by zero in {operator}_0" in refusal(*command)
