"""Models as people export them."""

import json

import cv2
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnxruntime import quantization

from command import compile_and_run, compile_model, npu, refusal, run_tensors, save
from graphs import Graph, small_network
from judges import assert_same, float_outputs, worst_sqnr


def network(opset=17, declared=None, **metadata):
    g = Graph(opset)
    x = g.input(1, 3, 8, 12, name="input", declared=declared)
    return g.model(small_network(g, x), **metadata), g.feed


def assert_runs_on_device(model, feed, folder, *options, wanted=None):
    summary, got = compile_and_run(model, feed, folder, "int16", *options)
    assert summary["host_nodes"] == []
    assert worst_sqnr(wanted or float_outputs(model, feed), got) > 50


@pytest.mark.parametrize("opset", [7, 11, 21, 23, onnx.defs.onnx_opset_version()])
def test_any_opset(opset, tmp_path):
    assert_runs_on_device(*network(opset), tmp_path, wanted=float_outputs(*network()))


def test_old_spellings(tmp_path):
    g = Graph(opset=7)
    x = g.Upsample(g.input(1, 2, 4, 5), scales=[1.0, 1.0, 2.0, 2.0], mode="linear")
    x = g.Pad(g.Slice(x, starts=[1], ends=[6], axes=[2]), pads=[0, 0, 1, 0, 0, 0, 0, 1], value=2.0)
    assert_runs_on_device(g.model(g.Softmax(g.Clip(x, min=-1.0), axis=2)), g.feed, tmp_path)


@pytest.mark.parametrize(
    "build",
    [
        lambda g: g.Swish(g.input(4, 9), alpha=1.5),
        lambda g: g.RMSNormalization(g.input(2, 3, 8), g.normal(3, 8), axis=1),
        lambda g: g.Attention(*(g.input(1, heads, 5, 8) for heads in (4, 2, 2)), is_causal=1),
        lambda g: g.Attention(
            *(g.input(1, 5, 8) for _ in range(3)),
            g.input(value=np.tri(5, dtype=bool).T),
            q_num_heads=2,
            kv_num_heads=2,
        ),
    ],
)
def test_operators_of_newer_opsets(build, tmp_path):
    g = Graph(opset=24)
    model = g.model(build(g))
    assert_same(float_outputs(model, g.feed), compile_and_run(model, g.feed, tmp_path, "float")[1])


def test_float16_keeps_its_types(tmp_path):
    g = Graph()
    x = g.input(value=g.normal(1, 4, 6, 6).astype(np.float16))
    model = g.model(g.Relu(g.Conv(x, g.normal(5, 4, 3, 3).astype(np.float16))))
    assert_runs_on_device(model, g.feed, tmp_path)


def test_a_picture_of_bytes_with_its_channels_last(pictures, tmp_path):
    pixels = cv2.imread(str(pictures / "0.png"))[None, ..., ::-1].copy()
    g = Graph()
    x = g.Div(g.Cast(g.input(value=pixels), to=onnx.TensorProto.FLOAT), 255.0)
    model = g.model(small_network(g, g.Transpose(x, perm=[0, 3, 1, 2])))
    assert (
        compile_model(save(model, tmp_path), tmp_path / "m.npu", "--calib", pictures)["host_nodes"]
        == []
    )
    npu("run", tmp_path / "m.npu", pictures / "0.png", "--tensors", tmp_path)
    got = run_tensors(tmp_path / "m.npu", g.feed)
    assert worst_sqnr(got, dict(np.load(tmp_path / "0.npz"))) == np.inf
    assert worst_sqnr(float_outputs(model, g.feed), got) > 30


def test_external_weights(tmp_path):
    model, feed = network()
    wanted, path = float_outputs(model, feed), tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    assert_runs_on_device(path, feed, tmp_path, wanted=wanted)
    damaged = onnx.load(path, load_external_data=False)
    damaged.graph.initializer[-1].external_data[1].value = "0x10"
    onnx.save(damaged, tmp_path / "damaged.onnx")
    assert 'its offset as "0x10"' in refusal("inspect", tmp_path / "damaged.onnx")
    (tmp_path / "weights.bin").write_bytes(b"short")
    assert "cut off" in refusal("compile", path, "-o", tmp_path / "out")
    (tmp_path / "weights.bin").unlink()
    assert "weights.bin" in refusal("compile", path, "-o", tmp_path / "out")


def test_nameless_unsorted_nodes_and_weights_listed_as_inputs(tmp_path):
    model, feed = network()
    model.graph.node.reverse()
    for node in model.graph.node:
        node.name = ""
    for weight in model.graph.initializer:
        model.graph.input.append(helper.make_tensor_value_info(weight.name, 1, weight.dims))
    assert_runs_on_device(model, feed, tmp_path)


def test_functions_are_inlined(tmp_path):
    g = Graph()
    model = g.model(
        g.Leaky(g.Leaky(g.input(3, 7), domain="own", slope=0.5), domain="own", slope=0.2)
    )
    node = helper.make_node("LeakyRelu", ["a"], ["b"])
    node.attribute.append(onnx.AttributeProto(name="alpha", type=1, ref_attr_name="slope"))
    opsets = [helper.make_opsetid("", 17)]
    model.functions.append(
        helper.make_function("own", "Leaky", ["a"], ["b"], [node], opsets, ["slope"])
    )
    assert_runs_on_device(model, g.feed, tmp_path)


def test_shape_arithmetic_and_decided_branches_fold(tmp_path):
    g = Graph()
    x = g.input(1, 4, 6, declared=["batch", 4, 6])

    def branch(operator):
        nodes = [helper.make_node(operator, [x], ["inner"])]
        return helper.make_graph(
            nodes, operator, [], [helper.make_tensor_value_info("inner", 1, None)]
        )

    is_single = g.Equal(g.Gather(g.Shape(x), 0), 1)
    y = g.If(is_single, then_branch=branch("Relu"), else_branch=branch("Neg"))
    model = g.model(g.Reshape(y, g.Concat(g.Shape(y, start=2), [-1], axis=0)))
    assert_runs_on_device(model, g.feed, tmp_path)


@pytest.mark.parametrize("kind", ["QUInt8", "QInt8"])
def test_another_tools_qdq_model_needs_no_data(kind, tmp_path):
    model, feed = network()
    feeds = iter([feed])
    reader = type("Reader", (), {"get_next": lambda _: next(feeds, None)})()
    path = tmp_path / "qdq.onnx"
    activations = getattr(quantization.QuantType, kind)
    quantization.quantize_static(model, path, reader, per_channel=True, activation_type=activations)
    done = npu("compile", path, "-o", tmp_path / "m.npu", "--json", "--std", 255)
    assert "warning" not in done.stderr
    assert [layer["precision"] for layer in json.loads(done.stdout)["layers"]] == ["int8"] * 2
    assert worst_sqnr(float_outputs(path, feed), run_tensors(tmp_path / "m.npu", feed)) > 38


def test_dynamic_sizes_come_from_the_option_or_the_metadata(tmp_path):
    declared = ["batch", 3, "height", "width"]
    assert_runs_on_device(*network(declared=declared), tmp_path, "--input-shape", "input=1,3,8,12")
    assert_runs_on_device(*network(declared=declared, imgsz="[8, 12]"), tmp_path)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "--input-shape 1,3,480,640"),
        (["--input-shape", "-1,48,64,3"], "channels last. Try --input-shape 1,3,48,64"),
        (["--input-shape", "1,3,48"], "every axis"),
        (["--input-shape", "image=1,3,8,8"], "The inputs are: input"),
        (["--input-shape", "large"], "whole numbers"),
        (["--input-shape", "1,3,99999,99999"], "2^28"),
        (["--end-nodes", "Relu1"], "nearest names are: Relu_1"),
        (["--start-nodes", "c0"], "--start-nodes Conv_0"),
    ],
)
def test_the_error_says_what_to_type(options, words, tmp_path):
    path = save(network(declared=["batch", 3, "height", "width"])[0], tmp_path)
    assert words in refusal("compile", path, "-o", tmp_path / "m.npu", *options)


def test_cuts_by_node_or_tensor_name(tmp_path):
    model, _ = network()
    feed = {"Conv_0:0": Graph().normal(1, 8, 4, 6)}
    wanted = {"Relu_1:0": np.maximum(feed["Conv_0:0"], 0)}
    for start in (["Relu_1"], ["Conv_0:0", "--input-shape", "Conv_0:0=1,8,4,6"]):
        assert_runs_on_device(
            model, feed, tmp_path, "--end-nodes", "Relu_1", "--start-nodes", *start, wanted=wanted
        )


def test_all_blockers_are_listed_and_can_be_cut_off(tmp_path):
    g = Graph()
    x = g.Relu(g.input(2, 3))
    path = save(g.model(g.Sorcery(g.Abs(g.Magic(x, domain="vendor")))), tmp_path)
    message = refusal("compile", path, "-o", tmp_path / "m.npu")
    assert '"Magic_1" (Magic): it is a custom operator' in message
    assert '"Sorcery_3" (Sorcery)' in message
    assert "Abs_2" not in message
    assert compile_model(path, tmp_path / "m.npu", "--end-nodes", x)["host_nodes"] == []


def test_parse_writes_a_static_valid_model_that_compiles_the_same(tmp_path):
    model, _ = network(declared=["batch", 3, 8, 12])
    weight = model.graph.initializer.pop()
    model.graph.node.insert(0, helper.make_node("Constant", [], [weight.name], value=weight))
    source, parsed = save(model, tmp_path), tmp_path / "parsed.onnx"
    assert "host: no nodes" in npu("parse", source, "-o", parsed).stdout
    onnx.checker.check_model(parsed, full_check=True)
    graph = onnx.load(parsed).graph
    assert [node.op_type for node in graph.node] == ["Conv", "Relu", "Conv"]
    assert graph.input[0].type.tensor_type.shape.dim[0].dim_value == 1
    for path in (source, parsed):
        compile_model(path, path.with_suffix(".npu"))
    assert source.with_suffix(".npu").read_bytes() == parsed.with_suffix(".npu").read_bytes()


def test_a_stride_of_zero_is_refused(tmp_path):
    g = Graph()
    g.conv(g.input(1, 2, 4, 4), 2, 2)
    model = g.model("Conv_0:0")
    model.graph.node[0].attribute.append(helper.make_attribute("strides", [0, 1]))
    assert "strides" in refusal("compile", save(model, tmp_path), "-o", tmp_path / "m.npu")


def test_a_flipped_exponent_in_a_weight_is_refused(tmp_path):
    model, _ = network()
    weights = numpy_helper.to_array(model.graph.initializer[0]).copy()
    weights.view(np.uint32)[0, 0, 0, 0] ^= 1 << 30
    model.graph.initializer[0].raw_data = weights.tobytes()
    assert '"Conv_0"' in refusal("compile", save(model, tmp_path), "-o", tmp_path / "m.npu")
