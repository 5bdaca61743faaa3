"""Writes what each fuzz target starts from, and the files that it finds beside its input.

usage: seeds.py FOLDER
"""

import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from command import ROOT
from detectors import start, yolov8
from graphs import Graph, small_network
from operator_cases import ALL_CASES

FAMILIES = ROOT / "compiler/head/families.json"
SCRIPT = """# A comment
norm1 = normalization([0, 0.5, 1e1], [255, +255, 255])
a, b = input_conversion(input_layer1, bgr_to_rgb); input_conversion(nv12_to_rgb)
model_optimization_config(calibration, batch_size=2, calibset_size=64)
model_optimization_config(compression_params, auto_16bit_weights_ratio=0.5)
model_optimization_flavor(optimization_level=2, compression_level=0)
post_quantization_optimization(finetune, policy=enabled, loss={a: 1, 'b': [2]})
pre_quantization_optimization(equalization, policy=disabled)
quantization_param({Conv_[12]*, network/Conv_0}, precision_mode=a16_w16)
quantization_param(Conv_2, force_range_in=[-1, 1], force_range_out=[0.0, 6.0])
change_output_activation(Conv_2, sigmoid)
change_output_activation(relu)
nms_postprocess(“nms.json”, meta_arch=yolov8, nms_iou_th=0.6, classes=3)
allocator_param(width_splitter_defuse=disabled)
"""


def list_arrays():
    pixels = np.arange(48).reshape(2, 3, 2, 4)
    for array in (
        pixels.astype(">f4"),
        np.asfortranarray(pixels.astype("f2")),
        pixels.transpose(0, 2, 3, 1).astype("u1"),
        np.array(["é", "text"]),
    ):
        np.save(file := io.BytesIO(), array)
        yield file.getvalue()
    for save in (np.savez, np.savez_compressed):
        save(file := io.BytesIO(), x=np.ones((4, 2, 3), "i4"), y=np.ones(4))
        yield file.getvalue()


def unusual_model():
    """Has a newer opset, a function, a branch, and float16, sparse and external weights."""
    g = Graph(opset=24)
    x = g.input(1, 2, 3, 4, declared=["batch", 2, "height", "width"])
    branch = helper.make_graph(
        [helper.make_node("Own", [x], ["y"], domain="own", slope=0.5)],
        "b",
        [],
        [onnx.ValueInfoProto(name="y")],
    )
    y = g.If(g.input(value=np.array(True)), then_branch=branch, else_branch=branch)
    y = g.Attention(
        y, g.RMSNormalization(x, g.normal(4).astype("f2")), g.Swish(x), g.normal(3, 3), is_causal=1
    )
    small = g.Add(g.Cast(y, to=2), np.uint8(1))
    weights = g.DequantizeLinear(np.int8([1, 2]), 0.5, np.int8(0))
    picture = {"mean": [0], "std": [1], "color": "rgb", "resize": "crop"}
    options = json.dumps({"score": 0.5, "labels": ["a"], "picture": picture})
    model = g.model(small, weights, imgsz="[3, 4]", **{"gst-npu.options": options})
    node = helper.make_node("LeakyRelu", ["a"], ["b"])
    node.attribute.add(name="alpha", type=1, ref_attr_name="slope")
    model.functions.append(
        helper.make_function("own", "Own", ["a"], ["b"], [node], model.opset_import, ["slope"])
    )
    values, places = helper.make_tensor("s", 1, [1], [1]), helper.make_tensor("i", 7, [1], [2])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [4]))
    onnx.external_data_helper.set_external_data(model.graph.initializer[1], "weights.bin", 4, 36)
    model.graph.initializer[1].ClearField("raw_data")
    return model


def list_models():
    yield unusual_model()
    for index, case in enumerate(ALL_CASES.values()):
        g = Graph(opset=17 if index % 2 else 22)
        yield g.model(case(g))


def main(folder):
    seeds = {
        "arrays": list_arrays(),
        "binary": map(Path.read_bytes, sorted(ROOT.glob("tests/format/*/*.npu"))),
        "labels": [
            "\ufeffchat\r\n\r\n<é>\n".encode(),
            "a\nb".encode("utf-16"),
            b"{0: 'a', 1: \"b\\'\"}",
            b"a=0.5, 1=1",
            b"path: .\ntrain: [a, b]\nval: c\nnames:\n  0: a\n  2: b",
            *(json.dumps(family).encode() for family in json.loads(FAMILIES.read_text())),
        ],
        "onnx": (model.SerializeToString() for model in list_models()),
        "script": [text.encode() for text in (SCRIPT, *SCRIPT.splitlines())],
        "target": map(Path.read_bytes, sorted(ROOT.glob("compiler/targets/*.json"))),
    }
    for target, inputs in seeds.items():
        shutil.rmtree(folder / target, ignore_errors=True)
        (folder / target / "corpus").mkdir(parents=True)
        for index, data in enumerate(inputs):
            (folder / target / f"corpus/seed-{index}").write_bytes(data)
    (folder / "onnx/weights.bin").write_bytes(bytes(64))
    (folder / "script/nms.json").write_text('{"nms_scores_th": 0.2, "classes": 3}')
    g, features = start()
    onnx.save(g.model(yolov8(g, features)), folder / "script/detector.onnx")
    g = Graph()
    onnx.save(g.model(small_network(g, g.input(1, 3, 8, 8))), folder / "script/network.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
