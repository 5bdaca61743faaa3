"""No command replaces a file that is not its own earlier output."""

import cv2
import onnx
import pytest

from command import compile_model, npu, refusal, save
from detectors import start, yolov8


@pytest.fixture
def source(tmp_path):
    g, features = start()
    return save(g.model(yolov8(g, features)), tmp_path)


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(("option", "ending"), [("--draw", "jpg"), ("--tensors", "npz")])
def test_results_step_around_the_users_files(option, ending, source, pictures, tmp_path):
    compile_model(source, tmp_path / "m.npu")
    (out := tmp_path / "out").mkdir()
    for name in ("0", "0-2"):
        (out / f"{name}.{ending}").write_bytes((pictures / "1.png").read_bytes())
    before = snapshot(out)
    for _ in range(2):
        npu("run", tmp_path / "m.npu", pictures / "0.png", option, out)
        after = snapshot(out)
        assert after.pop(f"0-3.{ending}")
        assert after == before
    assert option != "--draw" or cv2.imread(str(out / "0-3.jpg")).shape == (72, 96, 3)


@pytest.mark.parametrize("weights", ["model.onnx.data", "weights.npu"])
def test_external_weights_are_inputs(weights, source, tmp_path):
    onnx.save(onnx.load(source), source, save_as_external_data=True, location=weights)
    before = snapshot(tmp_path)
    for options in (
        ("-o", tmp_path / weights),
        ("-o", tmp_path / "m.npu", "--report", tmp_path / weights),
    ):
        assert "is an input" in refusal("compile", source, *options)
    assert snapshot(tmp_path) == before


def test_a_named_output_replaces_only_its_own_kind(source, pictures, tmp_path):
    binary, page, trace = (tmp_path / name for name in ("model.bin", "r.html", "trace.json"))
    for _ in range(2):
        npu("compile", source, "-o", binary, "--report", page)
        npu("profile", binary, "--trace", trace)
    assert len(snapshot(tmp_path / "r_pictures")) == 4
    mine = pictures / "0.png"
    before = snapshot(pictures)
    for command in (
        ("compile", source, "-o", mine),
        ("parse", source, "-o", mine),
        ("compile", source, "-o", binary, "--report", mine),
        ("profile", binary, "--trace", mine),
    ):
        assert "no earlier output" in refusal(*command)
    assert snapshot(pictures) == before
