"""Real models on the accelerator and on GPUs."""

import json

import numpy as np
import pytest

from command import compile_model, npu, write_target
from judges import worst_sqnr

pytestmark = pytest.mark.full
RAW = ("--raw", "uint16", "--std", 4096)
STORED = {
    **dict.fromkeys(("yolov8n", "yolo11n", "yolov5n_fp16", "yolox_nano", "person"), ()),
    "selfie_segmentation": ("--std", 255),  # One picture is too few for trials to tell.
    "denoiser": RAW,
    "yunet": ("--color", "bgr", "--std", 1),
    "ppocr_det": ("--input-shape", "1,3,480,640"),
    "lyt_net": ("--color", "bgr", "--mean", 127.5, "--std", 127.5),
}


def outputs_on(device, binary, sample, env=None):
    npu("run", binary, sample, "--device", device, "--tensors", binary.parent, env=env)
    return dict(np.load(binary.parent / f"{sample.stem}.npz"))


def profile_of(binary):
    profile = json.loads(npu("profile", binary, "--json").stdout)
    bound = max(profile["compute_bound_cycles"], profile["traffic_bound_cycles"])
    print(
        f"{binary.stem} on {profile['target']}: {len(profile['contexts'])} contexts,"
        f" {profile['fps']:.1f} simulated fps, utilization {profile['utilization']:.1%},"
        f" {profile['cycles'] / bound:.2f} times the bound"
    )
    return profile


@pytest.mark.parametrize("precision", ["int8", "int16"])
@pytest.mark.parametrize("name", STORED)
def test_sim_is_cpu_on_every_target(
    name, precision, find_model, few_pictures, raw_frames, tmp_path
):
    sample = raw_frames / "seen/0.bin" if name == "denoiser" else min(few_pictures.iterdir())
    options = (*STORED[name], "--calib", sample, "--precision", precision, "--force")
    binary, qdq = tmp_path / f"{name}_{precision}.npu", tmp_path / "qdq.onnx"
    compile_model(find_model(name), binary, *options)
    wanted = outputs_on("cpu", binary, sample)
    # The way through a QDQ file must give those bytes too.
    npu("quantize", find_model(name), "-o", qdq, *options)
    for target in ("edge13", "edge26", "dsp8", write_target(tmp_path, sram_bytes=256 << 10)):
        compile_model(qdq, binary, "--target", target, "--force")
        got = {
            key: each.astype(wanted[key].dtype)
            for key, each in outputs_on("sim", binary, sample).items()
        }
        assert worst_sqnr(wanted, got) == np.inf, target
        if target == "edge13":
            profile_of(binary)


@pytest.mark.parametrize("precision", ["int8", "int16", "auto"])
@pytest.mark.parametrize("name", STORED)
def test_cuda_is_cpu(name, precision, gpu, find_model, few_pictures, raw_frames, tmp_path):
    sample = raw_frames / "seen/0.bin" if name == "denoiser" else min(few_pictures.iterdir())
    binary = tmp_path / "model.npu"
    options = (*STORED[name], "--calib", sample, "--precision", precision, "--force")
    has_head = compile_model(find_model(name), binary, *options)["head"]
    got = outputs_on("cuda", binary, sample, gpu)
    assert worst_sqnr(outputs_on("cpu", binary, sample), got) == np.inf
    if has_head and precision == "int8":
        command = ("run", binary, sample, "--score", 0.01)
        assert npu(*command, "--device", "cuda", env=gpu).stdout == npu(*command).stdout


def test_hailos_script_for_yolov8l(find_model, shared, tmp_path):
    binary = tmp_path / "yolov8l_int16.npu"
    options = ("--calib", shared / "data/calib", "--script", shared / "models/yolov8l.alls")
    log = npu(
        "compile", find_model("yolov8l_1class"), "-o", binary, "--hw-arch", "hailo8l", *options
    ).stderr
    assert log.count("yolov8l.alls:") == 11
    summary = json.loads(npu("inspect", binary, "--json").stdout)
    assert {layer["precision"] for layer in summary["layers"]} == {"int16"}
    assert (summary["preprocessing"]["mean"], summary["preprocessing"]["std"]) == (
        [0] * 3,
        [255] * 3,
    )
    assert profile_of(binary)["target"] == "edge13"


def test_yolov8l_uses_half_of_the_array(find_model, few_pictures, tmp_path):
    binary, sample = tmp_path / "yolov8l_int8.npu", min(few_pictures.iterdir())
    compile_model(
        find_model("yolov8l_1class"), binary, "--precision", "int8", "--calib", sample, "--force"
    )
    assert profile_of(binary)["utilization"] >= 0.5
    assert (
        worst_sqnr(outputs_on("cpu", binary, sample), outputs_on("sim", binary, sample)) == np.inf
    )


def test_the_wide_denoiser_runs_on_the_dsp(find_model, raw_frames, tmp_path):
    binary, sample = tmp_path / "denoiser_wide.npu", raw_frames / "seen/0.bin"
    compile_model(
        find_model("denoiser_wide"),
        binary,
        *RAW,
        "--calib",
        sample,
        "--precision",
        "int16",
        "--target",
        "dsp8",
    )
    assert profile_of(binary)["sram_peak_bytes"] <= 3392 << 10
    assert (
        worst_sqnr(outputs_on("cpu", binary, sample), outputs_on("sim", binary, sample)) == np.inf
    )
