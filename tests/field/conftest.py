import functools
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from command import ROOT, call, npu


@pytest.fixture(scope="session")
def judge(shared, tmp_path_factory):
    """Gives a binary's agreement with a float model, by the outside judge."""
    folder = tmp_path_factory.mktemp("judge")
    reference = (sys.executable, "-B", shared / "tools/reference.py")
    images = shared / "data/val/images"

    @functools.cache
    def float_boxes(source):
        path = folder / f"{source.stem}.jsonl"
        path.write_text(call(*reference, "detect", source, images).stdout)
        return path

    def agreement(binary, source, classes=None):
        (folder / "found").write_text(npu("run", binary, images, "--score", 0.001).stdout)
        truth = [json.loads(line) for line in float_boxes(source).read_text().splitlines()]
        for line in truth:
            line["detections"] = [
                box for box in line["detections"] if not classes or box["class"] < classes
            ]
        (folder / "truth").write_text("\n".join(map(json.dumps, truth)))
        figure = float(call(*reference, "agreement", folder / "found", folder / "truth").stdout)
        print(f"{binary.stem}: agreement {figure}")
        return figure

    return agreement


@pytest.fixture(scope="session")
def torch_python():
    """A Python with PyTorch, from NPU_TORCH_PYTHON or from conda-forge."""
    python = Path(os.environ.get("NPU_TORCH_PYTHON", ROOT / "build/torch/bin/python"))
    if not python.exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba, or NPU_TORCH_PYTHON, to generate models")
        packages = (
            "python=3.12 pytorch=*=cpu* torchvision=*=cpu* onnxruntime=*=*cpu* onnx ultralytics"
            " pycocotools timm transformers"
        )
        call(
            "micromamba",
            "create",
            "-qy",
            "-p",
            python.parents[1],
            "-c",
            "conda-forge",
            *packages.split(),
        )
    return python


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
                else shared / "tools/make_models.py"
            )
            call(request.getfixturevalue("torch_python"), "-B", script, path.parent, name)
        return path

    return find
