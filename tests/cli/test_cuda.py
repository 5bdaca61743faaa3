"""The cuda device, as its users meet it."""

import json
import shutil

import numpy as np
import pytest

from command import ROOT, call, compile_model, npu, refusal, run_tensors, save
from gpus import environment_for
from graphs import Graph
from operator_cases import CASES, LATER_CASES

RELEASED = ROOT / "tests/format/version-1"
DETECTOR = RELEASED / "yolov8.npu"
PICTURE = RELEASED / "picture.png"


def assert_same_arrays(got, wanted):
    assert {key: each.tobytes() for key, each in got.items()} == {
        key: each.tobytes() for key, each in wanted.items()
    }


@pytest.mark.parametrize("name", sorted(path.stem for path in RELEASED.glob("*.npu")))
def test_a_released_binary_gives_the_cpus_bytes(name, gpu, tmp_path):
    sample = RELEASED / f"{name}.input.npz"
    command = ("run", RELEASED / f"{name}.npu", sample if sample.exists() else PICTURE)

    def outputs_on(device):
        npu(*command, "--device", device, "--tensors", tmp_path / device, env=gpu)
        return np.load(next((tmp_path / device).iterdir()))

    assert_same_arrays(outputs_on("cuda"), outputs_on("cpu"))
    if (RELEASED / f"{name}.jsonl").exists():
        # Without --tensors, the GPU decodes.
        assert npu(*command, "--device", "cuda", env=gpu).stdout == npu(*command).stdout


@pytest.mark.parametrize("precision", ["int8", "int16"])
@pytest.mark.parametrize("cases", [CASES, LATER_CASES], ids=["taken", "declined"])
def test_every_operator_gives_the_cpus_bytes(cases, precision, gpu, tmp_path):
    g = Graph()
    binary = tmp_path / "m.npu"
    source = save(g.model(*(case(g) for case in cases.values())), tmp_path)
    np.savez(tmp_path / "calibration.npz", **g.feed)
    options = ("--precision", precision, "--calib", tmp_path / "calibration.npz", "--force")
    compile_model(source, binary, *options)
    got = run_tensors(binary, g.feed, "--device", "cuda", env=gpu)
    assert_same_arrays(got, run_tensors(binary, g.feed))


def test_pipelines_that_share_a_model_each_get_their_own_boxes(gpu, tmp_path):
    def export(device):
        streams = [
            f"videotestsrc pattern={pattern} num-buffers=4 ! video/x-raw,format={layout}"
            f" ! npuinfer model-file={DETECTOR} device={device} ! npunms"
            f" ! npuexport location={tmp_path}/{pattern} ! fakesink"
            for pattern, layout in (("smpte", "NV12"), ("ball", "YUY2"), ("spokes", "BGRx"))
        ]
        call("gst-launch-1.0", "-q", *" ".join(streams).split(), env=gpu)
        return [path.read_text() for path in sorted(tmp_path.iterdir())]

    found = export("cuda")
    assert found == export("cpu")
    assert len(set(found)) == 3
    assert all('"box"' in text for text in found)


def test_bench_counts_the_batches(gpu):
    command = ("bench", DETECTOR, "--device", "cuda", "--streams", 4, "--frames", 12)
    figures = json.loads(npu(*command, "--json", env=gpu).stdout)
    assert (figures["device"], figures["streams"], figures["frames"]) == ("cuda", 4, 12)
    assert 1 <= figures["mean_batch"] <= 4
    assert figures["network_fps"] > figures["fps"]
    assert "the layers alone" in npu(*command, env=gpu).stdout


def test_doctor_names_the_gpu_and_auto_leaves_it_alone(gpu):
    state = json.loads(npu("doctor", "--json", env=gpu).stdout)
    assert (state["devices"], state["cuda"]["reason"]) == (["cpu", "sim", "cuda"], None)
    assert state["cuda"]["gpu"] in npu("doctor", env=gpu).stdout
    figures = json.loads(npu("bench", DETECTOR, "--frames", 1, "--json", env=gpu).stdout)
    assert figures["device"] == "cpu"


def test_without_a_gpu_everything_says_what_is_missing():
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    state = json.loads(npu("doctor", "--json", env=hidden).stdout)
    assert (state["devices"], state["problems"]) == (["cpu", "sim"], [])
    cause = state["cuda"]["reason"].split(". ")[0]
    assert cause in npu("doctor", env=hidden).stdout
    message = npu("run", DETECTOR, PICTURE, "--device", "cuda", status=1, env=hidden).stderr
    assert cause in message
    assert "choose the device cpu" in message
    pipeline = f"videotestsrc ! npuinfer model-file={DETECTOR} device=cuda ! fakesink"
    assert cause in call("gst-launch-1.0", *pipeline.split(), status=[1, 255], env=hidden).stderr


def test_an_old_driver_is_named():
    old = environment_for("emulated") | {"NPU_EMULATED_CUDA_VERSION": "11040"}
    message = npu("run", DETECTOR, PICTURE, "--device", "cuda", status=1, env=old).stderr
    assert "serves CUDA 11.4" in message
    assert "Update the driver" in message


def test_layers_are_timed_only_on_the_processor():
    assert "--layers" in refusal("bench", DETECTOR, "--layers", "--device", "cuda")
    assert "--layers" in refusal("bench", DETECTOR, "--layers", "--streams", 2)


@pytest.mark.full
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "initcheck", "synccheck"])
def test_compute_sanitizer_finds_nothing(tool):
    environment_for("real")
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    done = call(
        "compute-sanitizer", "--tool", tool, "--error-exitcode", 9, ROOT / "build/tests/cuda-tests"
    )
    assert "SKIPPED" not in done.stdout
