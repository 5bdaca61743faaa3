"""The npu that has neither the compiler nor OpenCV."""

import json

import pytest

from command import ROOT, call, npu

CAMERA = ROOT / "build/cli/npu-camera"
BINARY = ROOT / "tests/format/version-1/yolov8.npu"


def test_it_links_none_of_the_compilers_libraries():
    linked = call("ldd", CAMERA).stdout
    assert "libprotobuf-lite" in linked
    assert not [name for name in ("opencv", "onnx", "yaml") if name in linked]


def test_it_runs_times_and_inspects_as_the_whole_command_does(clip):
    for command in (("run", BINARY, clip), ("inspect", BINARY, "-v"), ("profile", BINARY)):
        assert call(CAMERA, *command).stdout == npu(*command).stdout != ""
    timing = call(CAMERA, "bench", BINARY, "--input", clip, "--frames", 3, "--json").stdout
    assert json.loads(timing)["frames"] == 3


def test_its_doctor_does_not_miss_onnx_runtime():
    done = call(CAMERA, "doctor", "--json", env={"NPU_ONNXRUNTIME": "/none"})
    report = json.loads(done.stdout)
    assert (report["compiler"], report["onnxruntime"], report["problems"]) == (False, None, [])


@pytest.mark.parametrize(
    "command",
    [
        ("compile", "model.onnx", "--calib", "pictures", "-o", "model.npu"),
        ("inspect", "model.onnx"),
        ("run", BINARY, BINARY.with_name("picture.png")),
    ],
)
def test_it_says_what_to_install_for_the_rest(command):
    assert "Install the package gst-npu-compiler" in call(CAMERA, *command, status=1).stderr
