import os
import shutil
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest

from command import ROOT, call, compile_model
from gpus import KINDS, environment_for

# A shell's background job ignores interrupts, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """The folder for a test's compiled models, which starts out missing."""
    home = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home))
    return home / "gst-npu"


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's models and pictures, which may not be committed."""
    folder = Path(os.environ.get("NPU_TEST_DATA", ROOT.parent / "shared"))
    if not (folder / "models/yolov8n.onnx").exists():
        pytest.skip("an extra that needs outside models and pictures: see tests/README.md")
    return folder


@pytest.fixture(scope="session")
def video():
    """795 frames of pedestrians, which tests/run has fetched."""
    return ROOT / "build/vtest.avi"


@pytest.fixture(scope="session")
def frames(video, tmp_path_factory):
    """A folder with twelve of the video's frames."""
    folder = tmp_path_factory.mktemp("frames")
    reader = cv2.VideoCapture(str(video))
    for index in range(12):
        reader.set(cv2.CAP_PROP_POS_FRAMES, 60 * index)
        cv2.imwrite(str(folder / f"{index:02}.png"), reader.read()[1])
    return folder


@pytest.fixture(scope="session")
def clip(video, tmp_path_factory):
    """Its first thirteen frames."""
    path = tmp_path_factory.mktemp("clip") / "a clip.avi"
    # GStreamer's releases differ by a frame in where `identity eos-after` ends.
    start = path.with_name("start.avi")
    call("ffmpeg", "-i", video, "-c", "copy", "-frames:v", 13, start)
    pipeline = f"filesrc location={start} ! decodebin ! jpegenc ! avimux !"
    call("gst-launch-1.0", "-q", *pipeline.split(), "filesink", f"location={path}")
    return path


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
def person(frames, tmp_path_factory):
    """The demo's detector, compiled."""
    binary = tmp_path_factory.mktemp("person") / "person.npu"
    source = ROOT / "pipelines/models/person.onnx"
    compile_model(source, binary, "--calib", frames, "--score", 0.5, "--precision", "int8")
    return binary


@pytest.fixture(params=KINDS, ids=lambda kind: f"{kind}_gpu")
def gpu(request):
    """The environment in which `--device cuda` runs on each."""
    return environment_for(request.param)


@pytest.fixture
def pictures(tmp_path):
    """A folder with ten smooth random pictures."""
    folder = tmp_path / "pictures"
    folder.mkdir()
    for index, coarse in enumerate(np.random.default_rng(0).integers(0, 256, (10, 9, 12, 3))):
        cv2.imwrite(str(folder / f"{index}.png"), cv2.resize(coarse.astype(np.uint8), (96, 72)))
    return folder
