"""One trained network, wrapped as various exporters wrap it, with no option but --calib."""

import cv2
import numpy as np
import pytest

from command import ROOT, call, compile_model, lines, npu
from judges import open_session

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def case(find_tool, request):
    def find(name):
        path = ROOT / f"build/models/cases/{name}.onnx"
        if not path.exists():
            script = find_tool("make_cases.py")
            call(request.getfixturevalue("torch_python"), "-B", script, path.parent, path.name)
        return path

    return find


@pytest.fixture
def compiled(case, shared, tmp_path):
    def compile_case(name):
        binary = tmp_path / f"{name}.npu"
        return binary, compile_model(case(name), binary, "--calib", shared / "data/calib")

    return compile_case


@pytest.mark.parametrize(
    ("name", "classes", "least"),
    [
        ("divides_itself", None, 93),
        ("unsuppressed_rows", None, 93),
        ("corners_and_scores", None, 93),
        ("nine_outputs", None, 93),
        ("batch_of_four", None, 93),
        ("seven_columns_one_class", 1, 93),
        ("dynamically_quantized", None, 85),
    ],
)
def test_a_wrapped_detector_gives_the_plain_ones_boxes(name, classes, least, case, compiled, judge):
    assert judge.agreement(compiled(name)[0], case("plain"), classes) >= least


@pytest.mark.parametrize(
    ("name", "field"), [("pose", "keypoints"), ("masks", "mask"), ("oriented", "polygon")]
)
def test_an_end_to_end_export_gives_its_extras(name, field, compiled, shared):
    binary, summary = compiled(f"end_to_end_{name}")
    print(f"end_to_end_{name}: {summary['verdict']}, {summary['accuracy']}")
    assert (summary["host_nodes"], summary["iou"]) == ([], 1)
    done = npu("run", binary, shared / "data/val/images", "--score", 0.001, "--max-detections", 1)
    found = [each for line in lines(done.stdout) for each in line["detections"]]
    assert found
    assert all(field in each for each in found)


@pytest.mark.parametrize(
    ("config", "options", "head", "iou"),
    [
        *((f"{name}.yaml", "", "YOLOv8", 0.7) for name in ("yolov6n", "yolov9t", "yolo12n")),
        ("yolov10n.yaml", "", "YOLOv8", 1),
        ("yolov8n-p2.yaml", "", "YOLOv8", 0.7),
        ("yolov8n-obb.yaml", "", "YOLOv8 with oriented boxes", 0.7),
        ("yolov8n-obb.yaml", "nms", "YOLOv8 with oriented boxes", 0.7),
        ("yolov8n-seg.yaml", "nms", "YOLOv8 with masks", 0.7),
        ("yolov8n-pose.yaml", "nms", "YOLOv8 with keypoints", 0.7),
        ("ssdlite", "", "SSD", 0.45),
    ],
)
def test_an_untrained_export_proves_its_head(config, options, head, iou, torch_python, tmp_path):
    script = ROOT / "tests/field/export_untrained.py"
    call(torch_python, "-B", script, config, *options.split(), cwd=tmp_path)
    [source] = tmp_path.glob("*.onnx")
    summary = compile_model(source, tmp_path / "m.npu", "--precision", "int16", "--force")
    assert (summary["head"], summary["iou"]) == (head, pytest.approx(iou))
    assert summary["host_nodes"] == []
    if head != "SSD" and (config, options) != ("yolov8n-obb.yaml", "nms"):
        smaller = ("--input-shape", "1,3,192,256", "--precision", "float")
        assert compile_model(source, tmp_path / "m.npu", *smaller)["head"] == head


def cropped(shared, folder):
    """Pictures at the classifiers' size, so that the way of resizing does not count."""
    for path in sorted((shared / "data/val/images").iterdir()):
        picture = cv2.resize(cv2.imread(str(path)), (224, 224), interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(folder / f"{path.stem}.png"), picture)
        yield folder / f"{path.stem}.png", np.float32(picture[None, ..., ::-1])


def test_a_classifier_that_rescales_is_given_pixels(case, compiled, shared, tmp_path):
    binary, summary = compiled("classifier_rescales_itself")
    assert summary["preprocessing"]["std"] == [1] * 3
    session = open_session(case("classifier_rescales_itself"))
    paths, feeds = zip(*cropped(shared, tmp_path), strict=True)
    found = lines(npu("run", binary, *paths, "--score", 0).stdout)
    same = np.mean(
        [
            line["detections"][0]["class"] == session.run(None, {"input": feed})[0].argmax()
            for line, feed in zip(found, feeds, strict=True)
        ]
    )
    print(f"classifier_rescales_itself: float's class in {same:.1%}")
    assert same > 0.85


def test_a_classifier_with_one_output_gives_its_probability(case, compiled, shared, tmp_path):
    binary, _ = compiled("classifier_one_output")
    session = open_session(case("classifier_one_output"))
    paths, feeds = zip(*cropped(shared, tmp_path), strict=True)
    got = [
        sum(each["score"] for each in line["detections"])
        for line in lines(npu("run", binary, *paths, "--score", 0).stdout)
    ]
    mean, std = np.float32([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]])
    wanted = [
        session.run(None, {"input": ((feed - mean) / std).transpose(0, 3, 1, 2)})[0].item()
        for feed in feeds
    ]
    error = np.abs(np.subtract(got, wanted)).mean()
    print(f"classifier_one_output: mean error {error:.4f}")
    assert error < 0.02
