"""What the default precision keeps of other models."""

import itertools
import json

import cv2
import numpy as np
import pytest

from command import compile_model, npu
from judges import float_outputs, video_frames

pytestmark = pytest.mark.full
RAW = ("--raw", "uint16", "--std", 4096)


@pytest.mark.parametrize("name", ["yolo11n", "yolov5n_fp16", "yolox_nano", "person"])
def test_a_detector_agrees_with_few_layers_at_16_bits(name, shared, find_model, judge, tmp_path):
    binary = tmp_path / f"{name}.npu"
    summary = compile_model(find_model(name), binary, "--calib", shared / "data/calib")
    share = (
        sum(each["macs"] for each in summary["layers"] if each["precision"] == "int16")
        / summary["macs"]
    )
    print(f"{name}: {share:.1%} of the MACs at 16 bits")
    assert summary["host_nodes"] == []
    assert judge.agreement(binary, find_model(name)) >= 95
    assert share <= 0.25


@pytest.mark.parametrize("name", ["yolov5n_fp16", "yolox_nano"])
def test_no_samples_ruin_nothing_and_poor_ones_do_no_worse(
    name, shared, find_model, judge, tmp_path
):
    frames = video_frames(shared / "data/video/car-detection.mp4")
    for index, frame in enumerate(itertools.islice(frames, 12)):
        cv2.imwrite(str(tmp_path / f"{index:02}.png"), frame)
    figures = []
    for kind, options in (("none", ()), ("empty", ("--calib", tmp_path))):
        compile_model(find_model(name), tmp_path / f"{name}-{kind}.npu", *options)
        figures.append(judge.agreement(tmp_path / f"{name}-{kind}.npu", find_model(name)))
    assert 85 <= figures[0] <= figures[1]


def test_the_denoiser_keeps_its_twelve_bits(find_model, raw_frames, tmp_path):
    source = find_model("denoiser")

    def read(kind, index):
        return (
            np.fromfile(raw_frames / f"{kind}/{index}.bin", "<u2")
            .reshape(1, 1, 1056, 1920)
            .astype(np.float32)
            / 4096
        )

    def psnr(outputs_of):
        errors = [
            np.mean((outputs_of(i)["sharp_output"] - read("clean", i)) ** 2) for i in (3, 4, 5)
        ]
        return np.mean(-10 * np.log10(errors))

    figures = {"float": psnr(lambda i: float_outputs(source, {"noise_img": read("noisy", i)}))}
    for precision in ("auto", "int8"):
        summary = compile_model(
            source,
            tmp_path / "m.npu",
            *RAW,
            "--calib",
            raw_frames / "seen",
            "--precision",
            precision,
        )
        assert summary["device_macs"] == summary["macs"]
        npu("run", tmp_path / "m.npu", raw_frames / "noisy", "--tensors", tmp_path)
        figures[precision] = psnr(lambda i: np.load(tmp_path / f"{i}.npz"))
    print("denoiser: PSNR " + ", ".join(f"{key} {value:.2f}" for key, value in figures.items()))
    assert figures["auto"] > figures["float"] - 0.3

    # At 8 bits, the loss shows from the input on.
    report = npu("compare", source, tmp_path / "m.npu", raw_frames / "noisy/3.bin", "--json")
    first = json.loads(report.stdout)["layers"][0]
    assert (first["node"], first["bits"]) == ("noise_img", 8)
    assert first["own_sqnr_db"] < 55
