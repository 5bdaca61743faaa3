"""The demo's detector, changed to want other pixels, and with nothing that says so."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from command import ROOT, compile_model, npu, refusal, save
from graphs import Graph, small_network

IMAGENET = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
SMALL = ("--input-shape", "1,3,288,384", "--precision", "float")


def bare_detector():
    model = onnx.load(ROOT / "pipelines/models/person.onnx")
    model.ClearField("metadata_props")
    return model


def wanting(mean, std):
    """Its first convolution undoes that normalisation, as training would have left it."""
    model = bare_detector()
    first = next(node for node in model.graph.node if node.op_type == "Conv")
    halves = {node.output[0]: node.input[0] for node in model.graph.node if node.op_type == "Cast"}
    constants = {each.name: each for each in model.graph.initializer}
    weights, bias = (
        np.float32(numpy_helper.to_array(constants[halves.get(name, name)]))
        for name in first.input[1:]
    )
    by_channel = (np.reshape(each, (-1, 1, 1)) / 255 for each in (std, mean))
    scaled, moved = (weights * each for each in by_channel)
    first.input[1:] = "weights", "bias"
    for name, array in zip(first.input[1:], (scaled, bias + moved.sum((1, 2, 3))), strict=True):
        model.graph.initializer.append(numpy_helper.from_array(np.float32(array), name))
    return model


def found_for(model, folder, *options):
    summary = compile_model(save(model, folder), folder / "m.npu", *SMALL, *options)
    return summary["preprocessing"]["mean"], summary["preprocessing"]["std"]


@pytest.mark.parametrize("wanted", [([0] * 3, [255] * 3), ([0] * 3, [1] * 3), IMAGENET])
def test_the_normalisation_is_found(wanted, frames, tmp_path):
    assert found_for(wanting(*wanted), tmp_path, "--calib", frames, "--color", "rgb") == wanted


def test_a_model_that_divides_by_255_is_not_divided_twice(tmp_path):
    model = bare_detector()
    for node in model.graph.node:
        node.input[:] = ["scaled" if name == "images" else name for name in node.input]
    model.graph.initializer.append(numpy_helper.from_array(np.float32(255), "divisor"))
    model.graph.node.insert(0, helper.make_node("Div", ["images", "divisor"], ["scaled"]))
    helper.set_model_props(model, {"imgsz": "[640, 640]"})
    assert found_for(model, tmp_path) == ([0] * 3, [1] * 3)


def test_the_best_cells_of_a_model_that_needs_suppression_get_it(frames, tmp_path):
    model = bare_detector()
    g = Graph()
    rows = g.Transpose(model.graph.output.pop().name, perm=[0, 2, 1])
    best = g.TopK(g.Reshape(g.Gather(rows, 4, axis=2), [-1]), [100], outputs=2)[1]
    model.graph.output.append(helper.make_tensor_value_info(g.Gather(rows, best, axis=1), 1, None))
    model.graph.node.extend(g.nodes)
    model.graph.initializer.extend(g.constants)
    options = (save(model, tmp_path), tmp_path / "m.npu", "--std", 255, "--precision", "float")
    assert compile_model(*options)["iou"] == 1
    assert compile_model(*options, "--calib", frames)["iou"] == pytest.approx(0.7)


def test_options_come_before_the_metadata(tmp_path):
    model = bare_detector()
    helper.set_model_props(model, {"Image.NominalPixelRange": "Normalized_1_1"})
    assert found_for(model, tmp_path) == ([127.5] * 3, [127.5] * 3)
    assert found_for(model, tmp_path, "--std", 2) == ([0] * 3, [2] * 3)


def test_compiling_stops_where_nothing_tells(pictures, tmp_path):
    g = Graph()
    source = save(g.model(small_network(g, g.input(1, 3, 16, 16))), tmp_path)
    command = ("compile", source, "-o", tmp_path / "m.npu")
    assert "Give --mean, --std and --color" in refusal(*command, "--calib", pictures)
    assert not (tmp_path / "m.npu").exists()
    assert "takes tensors and no pictures" in npu(*command).stderr
    command = ("run", tmp_path / "m.npu", pictures / "0.png", "--tensors", tmp_path)
    assert "--mean" in refusal(*command)
