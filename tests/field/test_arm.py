"""A binary that was compiled here, on the runtime that tests/run cross-built, under QEMU."""

import json
import platform

import cv2
import numpy as np
import pytest

from command import ROOT, call

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="this is no cross-build")


@pytest.mark.parametrize(("core", "path"), [("cortex-a76", "neondot"), ("cortex-a72", "neon")])
def test_a_frame_gives_the_same_detections(core, path, yolov8n, frames, tmp_path):
    planar = cv2.cvtColor(cv2.imread(str(frames / "00.png")), cv2.COLOR_BGR2YUV_I420).ravel()
    luma, chroma = np.split(planar, [768 * 576])
    np.concatenate([luma, chroma.reshape(2, -1).T.ravel()]).tofile(tmp_path / "frame.nv12")
    arguments = (yolov8n, tmp_path / "frame.nv12", 768, 576, 0.001)
    emulator = ("qemu-aarch64", "-cpu", core, "-L", ROOT / "build/deps/arm64")
    here = json.loads(call(ROOT / "build/tests/detect-frame", *arguments).stdout)
    there = json.loads(call(*emulator, ROOT / "build/arm/tests/detect-frame", *arguments).stdout)
    assert there["file"] == path
    assert len(here["detections"]) > 50
    assert there["detections"] == here["detections"]
