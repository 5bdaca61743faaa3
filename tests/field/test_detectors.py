"""A real detector on every device and path: the demo's model, and as an extra YOLOv8n."""

import itertools
import json
import platform

import cv2
import numpy as np
import pytest

from command import ROOT, call, compile_model, launch, lines, npu
from judges import agreement, float_people, open_session, video_frames

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="this is no cross-build")


@pytest.fixture(scope="module", params=["person", "yolov8n"])
def binary(request):
    return request.getfixturevalue(request.param)


def emulated_npu(core, *words):
    """The camera's build that tests/run has made for 64-bit ARM."""
    emulator = ("qemu-aarch64", "-cpu", core, "-L", ROOT / "build/deps/arm64")
    return call(*emulator, ROOT / "build/arm/cli/npu", *words).stdout


def test_the_simulator_gives_the_same_boxes_and_uses_its_array(binary, frames):
    command = ("run", binary, frames, "--score", 0.001)
    assert npu(*command, "--device", "sim").stdout == npu(*command).stdout
    assert json.loads(npu("profile", binary, "--json").stdout)["utilization"] >= 0.3


def test_gives_the_same_bytes_on_every_path(binary, frames, tmp_path):
    picture = frames / "03.png"
    results = set()
    for isa in json.loads(npu("doctor", "--json").stdout)["instruction_sets"]:
        for threads in (1, 2):
            options = ("--threads", threads, "--score", 0.001, "--tensors", tmp_path)
            done = npu("run", binary, picture, *options, env={"NPU_ISA": isa})
            results.add((done.stdout, (tmp_path / f"{picture.stem}.npz").read_bytes()))
    assert len(results) == 1


@pytest.mark.parametrize("score", [0.001, 0.25, 0.9])
def test_lazy_boxes_are_those_of_whole_tensors(score, binary, frames, tmp_path):
    command = ("run", binary, frames, "--score", score)
    assert npu(*command).stdout == npu(*command, "--tensors", tmp_path).stdout


def test_each_branch_of_a_tee_gets_its_boxes(binary, video, tmp_path):
    start = f"filesrc location={video} ! decodebin ! identity eos-after=4 !"
    start += f" npuinfer model-file={binary} !"

    def branch(score, name):
        return (
            f" queue ! npunms class-confidence-threshold={score} !"
            f" npuexport location={tmp_path / name} ! fakesink"
        )

    launch(start + branch(0.01, "alone"))
    launch(f"{start} tee name=t ! {branch(0.6, 'high')} t. ! {branch(0.01, 'low')}")
    # After its end, identity may let a stray frame through.
    high, low, alone = (
        lines((tmp_path / name).read_text())[:3] for name in ("high", "low", "alone")
    )
    assert low == alone
    assert 0 < len(high[0]["detections"]) < len(low[0]["detections"])


def test_bench_gives_each_layer_its_share_of_the_peak(binary):
    report = json.loads(npu("bench", binary, "--layers", "--frames", 3, "--json").stdout)
    summary = json.loads(npu("inspect", binary, "--json").stdout)
    assert len(report["layers"]) == len(summary["layers"])
    assert summary["macs"] / 2 < sum(layer["macs"] for layer in report["layers"]) <= summary["macs"]


@on_x86
@pytest.mark.parametrize("core", ["cortex-a76", "cortex-a72"])
def test_arm_gives_the_same_detections(core, binary, frames, tmp_path):
    np.save(tmp_path / "frame.npy", cv2.resize(cv2.imread(str(frames / "00.png")), (640, 640)))
    command = ("run", binary, tmp_path / "frame.npy", "--score", 0.001)
    here = npu(*command).stdout
    assert len(json.loads(here)["detections"]) > 20
    assert emulated_npu(core, *command) == here


@on_x86
@pytest.mark.parametrize(("core", "path"), [("cortex-a76", "neondot"), ("cortex-a72", "neon")])
def test_a_cameras_build_for_arm_times_and_inspects_a_binary(core, path):
    small = ROOT / "tests/format/version-1/yolov8.npu"
    timing = json.loads(emulated_npu(core, "bench", small, "--frames", 4, "--json"))
    assert (timing["isa"], timing["frames"]) == (path, 4)
    assert emulated_npu(core, "inspect", small) == npu("inspect", small).stdout
    assert json.loads(emulated_npu(core, "doctor", "--json"))["compiler"] is False


@pytest.mark.full
def test_samples_of_a_dark_empty_scene_do_not_spoil_the_demos_model(video, frames, tmp_path):
    source = ROOT / "pipelines/models/person.onnx"
    cv2.imwrite(str(tmp_path / "lawn.png"), cv2.imread(str(frames / "00.png"))[400:, :300] // 8)
    summary = compile_model(source, tmp_path / "m.npu", "--calib", tmp_path / "lawn.png")
    assert summary["verdict"] == "thin"
    found = lines(npu("run", tmp_path / "m.npu", frames, "--score", 0.001).stdout)
    session = open_session(source)
    pictures = itertools.islice(video_frames(video), 0, 720, 60)
    truth = [float_people(session, picture) for picture in pictures]
    figure = agreement([line["detections"] for line in found], truth)
    print(f"a dark lawn: agreement {figure:.1f}")
    assert figure >= 90
