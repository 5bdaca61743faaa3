import json
import shutil
import sys

import cv2
import pytest

from command import ROOT, call, compile_model, lines, npu


@pytest.fixture(scope="session")
def find_tool(shared):
    def find(name):
        if not (shared / "tools" / name).exists():
            pytest.skip(f"an extra that needs tools/{name}: see tests/README.md")
        return shared / "tools" / name

    return find


class Judge:
    """The outside judge, on the validation pictures. A model is a binary or an ONNX file."""

    def __init__(self, shared, find_tool, folder):
        self.find_tool = find_tool
        self.reference = (sys.executable, "-B", find_tool("reference.py"))
        self.data, self.folder, self.found = shared / "data/val", folder, {}

    def boxes(self, model):
        if model not in self.found:
            images = self.data / "images"
            if model.suffix == ".npu":
                done = npu("run", model, images, "--score", 0.001, "--iou", 0.7, "--multi-label")
            else:
                done = call(*self.reference, "detect", model, images)
            self.keep(model, done)
        return self.found[model]

    def keep(self, model, done):
        self.found[model] = self.folder / f"{len(self.found)}.jsonl"
        self.found[model].write_text(done.stdout)

    def take_family(self, binary, source):
        """For the families that have another judge, and their own ways to suppress."""
        images = self.data / "images"
        self.keep(binary, npu("run", binary, images, "--score", 0.001, "--multi-label"))
        self.keep(source, call(sys.executable, "-B", self.find_tool("families.py"), source, images))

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
def judge(shared, find_tool, tmp_path_factory):
    return Judge(shared, find_tool, tmp_path_factory.mktemp("judge"))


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
def raw_frames(shared, find_tool, tmp_path_factory):
    """The denoiser's: three noisy ones to calibrate on in seen/, three in noisy/, and clean/."""
    folder = tmp_path_factory.mktemp("raw")
    call(
        sys.executable,
        "-B",
        find_tool("denoiser.py"),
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
def find_model(shared, find_tool, request):
    """A stored model, or one that is generated at its first use and then kept in build/."""

    def find(name):
        if (stored := shared / f"models/{name}.onnx").exists():
            return stored
        path = ROOT / f"build/models/{name}.onnx"
        if not path.exists():
            is_public = name in ("resnet18", "vit", "detr")
            script = (
                ROOT / "tests/field/export_public.py" if is_public else find_tool("make_models.py")
            )
            call(request.getfixturevalue("torch_python"), "-B", script, path.parent, name)
        return path

    return find
