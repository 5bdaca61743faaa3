"""Other people's models, and one network in every form that it is exported in."""

import cv2
import numpy as np
import onnx
import pytest

from command import compile_and_run, compile_model, refusal, run_tensors
from judges import assert_same, float_outputs, letterboxed, open_session, worst_sqnr
from point_tracker import large_point_tracker

pytestmark = pytest.mark.full

IMAGENET = "--mean 123.675,116.28,103.53 --std 58.395,57.12,57.375"


@pytest.mark.parametrize(
    ("name", "judged_by", "classes", "least"),
    [
        ("yolov8n_384x640", "yolov8n_384x640", None, 90),
        *((f"yolov8n_{count}class", "yolov8n", count, 90) for count in (1, 2, 64)),
        *(
            (f"yolov8n_{form}", "yolov8n", None, 90)
            for form in ("dynamic", "opset11", "opset20", "opset23", "bare", "cut")
        ),
        ("yolov8n_nms", "yolov8n", None, 85),
    ],
)
def test_a_detector_needs_only_calibration_pictures(
    name, judged_by, classes, least, shared, find_model, judge, tmp_path
):
    binary = tmp_path / f"{name}.npu"
    assert (
        compile_model(find_model(name), binary, "--calib", shared / "data/calib")["host_nodes"]
        == []
    )
    assert judge.agreement(binary, find_model(judged_by), classes) >= least


def make_feed(summary, picture):
    """The picture as the model takes it, near enough."""
    steps, port = summary["preprocessing"], summary["inputs"][0]
    pixels = cv2.resize(cv2.imread(str(picture)), (steps["width"], steps["height"]))
    values = ((pixels if steps["color"] == "bgr" else pixels[..., ::-1]) - steps["mean"]) / steps[
        "std"
    ]
    return {
        port["name"]: (values if port["shape"][-1] == 3 else values.transpose(2, 0, 1))[
            None
        ].astype(np.float32)
    }


@pytest.mark.parametrize(
    ("name", "options"),
    [
        # A head would floor its scores at 0.00005, which most of a picture without a face is below.
        ("yunet", "--color bgr --std 1 --head none"),
        ("selfie_segmentation", "--std 255"),
        ("ppocr_det", f"--input-shape 1,3,480,640 --color bgr {IMAGENET}"),
        ("lyt_net", "--color bgr --mean 127.5 --std 127.5"),
        ("resnet18", ""),
        ("vit", "--mean 127.5 --std 127.5"),
        ("detr", IMAGENET),
    ],
)
def test_a_public_model_runs_on_the_device(name, options, find_model, few_pictures, tmp_path):
    options = (*options.split(), "--calib", few_pictures, "--precision", "int16")
    summary = compile_model(find_model(name), tmp_path / "m.npu", *options)
    feed = make_feed(summary, sorted(few_pictures.iterdir())[1])
    figure = worst_sqnr(
        float_outputs(find_model(name), feed), run_tensors(tmp_path / "m.npu", feed)
    )
    print(f"{name}: {summary['device_macs'] / summary['macs']:.1%} on the device, {figure:.1f} dB")
    assert summary["device_macs"] >= 0.95 * summary["macs"]
    assert 20 <= figure < np.inf


def expose_device_values(source, summary):
    """The source model, ending in each layer's value that is read on the host or is an output."""
    model = onnx.load(source)
    on_host = set(summary["host_nodes"])
    wanted = {name for node in model.graph.node if node.name in on_host for name in node.input}
    wanted |= {output.name for output in model.graph.output}
    names = sorted(wanted & {layer["output"] for layer in summary["layers"]})
    model.graph.ClearField("output")
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return model, names


@pytest.mark.parametrize("name", ["embedding", "point_tracker", "point_tracker_5d", "mask_rcnn"])
def test_an_awkward_model_compiles_with_no_data(name, find_model, few_pictures, tmp_path):
    source, binary = find_model(name), tmp_path / "m.npu"
    random = np.random.default_rng(0)
    options = ()
    if name == "mask_rcnn":
        options = ("--input-shape", "1,3,480,640")
        feed = {
            "input": letterboxed(cv2.imread(str(min(few_pictures.iterdir()))), 640)[0][
                :, :, 80:560
            ].copy()
        }
    elif name == "embedding":
        feed = {open_session(source).get_inputs()[0].name: random.integers(0, 256, (1, 15))}
    else:
        feed = {
            "video": random.random((1, 8, 3, 256, 256), np.float32),
            "queries": random.random((1, 16, 3), np.float32) * 2 - 1,
        }
    wanted = float_outputs(source, feed)
    compile_model(source, binary, "--precision", "float", *options)
    assert_same(wanted, run_tensors(binary, feed), tolerance=0.02)

    summary = compile_model(source, binary, *options)
    assert run_tensors(binary, feed).keys() == wanted.keys()
    on_host = [node for node in onnx.load(source).graph.node if node.name in summary["host_nodes"]]
    assert not [
        node.name for node in on_host if node.op_type == "Conv" and "roi_heads" not in node.name
    ]
    assert name != "embedding" or not on_host

    exposed, names = expose_device_values(source, summary)
    wanted = float_outputs(exposed, feed)
    for precision in ("int8", "int16"):
        got = compile_and_run(
            source, feed, tmp_path, precision, *options, "--end-nodes", ",".join(names)
        )[1]
        figure = worst_sqnr(wanted, got)
        print(
            f"{name}: {len(names)} values leave the device, at worst {figure:.1f} dB in {precision}"
        )
        if figure >= 20:
            break
    assert figure >= 20


def test_a_large_point_tracker_runs_on_the_device(tmp_path):
    model, feed = large_point_tracker()
    summary, got = compile_and_run(model, feed, tmp_path, "auto")
    figure = worst_sqnr(float_outputs(model, feed), got)
    share = summary["device_macs"] / summary["macs"]
    print(
        f"{len(summary['layers'])} layers, {share:.1%} of the MACs on the device, {figure:.1f} dB"
    )
    assert len(summary["layers"]) >= 540
    assert share >= 0.95
    assert figure >= 30


def test_mask_rcnn_says_what_to_type(find_model, tmp_path):
    source = find_model("mask_rcnn")
    command = ("compile", source, "-o", tmp_path / "m.npu")
    assert "--input-shape 1,3,480,640" in refusal(*command)
    assert "Try --input-shape 1,3,480,640" in refusal(*command, "--input-shape", "-1,480,640,3")
    first = onnx.load(source).graph.node[0].name
    assert "Leave --start-nodes out" in refusal(*command, "--start-nodes", first)
