import json
import shutil
import sys

import cv2
import pytest

from command import ROOT, call, compile_model, lines, npu


def find_tool(shared, name):
    if not (shared / "tools" / name).exists():
        pytest.skip(f"an extra that needs tools/{name}: see tests/README.md")
    return shared / "tools" / name


class Judge:
    """The outside judge, on the validation pictures. A model is a binary or an ONNX file."""

    def __init__(self, shared, folder):
        self.reference = (sys.executable, "-B", find_tool(shared, "reference.py"))
        self.data, self.folder, self.found = shared / "data/val", folder, {}

    def boxes(self, model):
        if model not in self.found:
            images = self.data / "images"
            if model.suffix == ".npu":
                done = npu("run", model, images, "--score", 0.001, "--iou", 0.7, "--multi-label")
            else:
                done = call(*self.reference, "detect", model, images)
            self.found[model] = self.folder / f"{len(self.found)}.jsonl"
            self.found[model].write_text(done.stdout)
        return self.found[model]

    def agreement(self, model, source, classes=None):
        truth = lines(self.boxes(source).read_text())
        for line in truth:
            line["detections"] = [
                box for box in line["detections"] if not classes or box["class"] < classes
            ]
        (self.folder / "truth").write_text("\n".join(map(json.dumps, truth)))
        figure = float(
            call(*self.reference, "agreement", self.boxes(model), self.folder / "truth").stdout
        )
        print(f"{model.name}: agreement {figure}")
        return figure

    def map(self, model):
        figure = float(
            call(*self.reference, "map", self.boxes(model), self.data / "instances.json").stdout
        )
        print(f"{model.name}: mAP {figure}")
        return figure


@pytest.fixture(scope="session")
def judge(shared, tmp_path_factory):
    return Judge(shared, tmp_path_factory.mktemp("judge"))


@pytest.fixture(scope="session")
def yolov8n(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("yolov8n") / "yolov8n.npu"
    compile_model(shared / "models/yolov8n.onnx", path, "--calib", shared / "data/calib")
    return path


@pytest.fixture(scope="session")
def few_pictures(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    for path in sorted((shared / "data/calib").iterdir())[:8]:
        picture = cv2.putText(cv2.imread(str(path)), "Some text", (40, 120), 0, 2, (255,) * 3, 5)
        cv2.imwrite(str(folder / path.name), picture)
    return folder


@pytest.fixture(scope="session")
def raw_frames(shared, tmp_path_factory):
    """The denoiser's: three noisy ones to calibrate on in seen/, three in noisy/, and clean/."""
    folder = tmp_path_factory.mktemp("raw")
    call(
        sys.executable,
        "-B",
        find_tool(shared, "denoiser.py"),
        "frames",
        shared / "data/val/images",
        folder,
        6,
    )
    (folder / "seen").mkdir()
    for index in range(3):
        shutil.move(folder / f"noisy/{index}.bin", folder / "seen")
    return folder


@pytest.fixture(scope="session")
def find_model(shared, request):
    """A stored model, or one that is generated at its first use and then kept in build/."""

    def find(name):
        if (stored := shared / f"models/{name}.onnx").exists():
            return stored
        path = ROOT / f"build/models/{name}.onnx"
        if not path.exists():
            is_public = name in ("resnet18", "vit", "detr")
            script = (
                ROOT / "tests/field/export_public.py"
                if is_public
                else find_tool(shared, "make_models.py")
            )
            call(request.getfixturevalue("torch_python"), "-B", script, path.parent, name)
        return path

    return find
