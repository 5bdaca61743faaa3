"""gstnpu.compile(), against the `npu` command."""

import os
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

import gstnpu

from command import ROOT, compile_model, save
from detectors import start, yolov8
from graphs import Graph
from judges import float_outputs, worst_sqnr


def test_paths_and_pictures_give_the_commands_binary(pictures, tmp_path):
    g, features = start()
    source = save(g.model(yolov8(g, features, 2)), tmp_path)
    (tmp_path / "labels").write_text("chat\n--é, b")
    flags = ("--mean", "1,2,3", "--std", 200, "--score", 0.4, "--labels", tmp_path / "labels")
    compile_model(source, tmp_path / "wanted.npu", "--calib", pictures, "--force", *flags)
    arrays = [cv2.imread(str(path))[..., ::-1] for path in sorted(pictures.iterdir())]
    options = {
        "mean": (1, 2, 3),
        "std": 200,
        "score": 0.4,
        "quiet": True,
        "labels": ["chat", "--é, b"],
    }
    for calib in (pictures, arrays, iter(arrays), np.stack(arrays)):
        model = gstnpu.compile(source, tmp_path / "m.npu", calib=calib, force=True, **options)
        assert (tmp_path / "m.npu").read_bytes() == (tmp_path / "wanted.npu").read_bytes()
        assert model.labels == ("chat", "--é, b")


def test_tensors_by_name_and_no_file(tmp_path, capsys):
    g = Graph()
    onnx_model = g.model(g.Mul(g.input(2, 5, name="file", declared=[2, "n"]), g.input(5)))
    calib = {"file": g.normal(40, 2, 5), "x1": g.normal(40, 5)}
    model = gstnpu.compile(
        save(onnx_model, tmp_path), calib=calib, input_shape={"file": (2, 5)}, precision="int16"
    )
    assert worst_sqnr(float_outputs(onnx_model, g.feed), model.run(g.feed)) > 60
    assert "accuracy: " in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


def test_warnings_and_errors_are_pythons(tmp_path, capsys):
    g = Graph()
    source = save(g.model(g.Tanh(g.input(64))), tmp_path)
    with pytest.warns(UserWarning, match="NO CALIBRATION DATA"):
        gstnpu.compile(source, quiet=True)
    assert capsys.readouterr().err == ""
    with pytest.raises(gstnpu.Error, match=r"No such file.*\nCheck the path"):
        gstnpu.compile("-none.onnx")
    with pytest.raises(gstnpu.Error, match="no samples"):
        gstnpu.compile(source, calib=[])


def test_a_ruined_model_is_not_written(tmp_path):
    g = Graph()
    x, y = g.input(64), g.input(64)
    source = save(g.model(g.Sub(x, y)), tmp_path)
    large = 1e4 * g.normal(12, 64)
    with pytest.raises(gstnpu.RuinedError):
        gstnpu.compile(
            source,
            tmp_path / "m.npu",
            calib={x: large + g.normal(12, 64), y: large},
            precision="int8",
        )
    assert not (tmp_path / "m.npu").exists()


def test_ctrl_c_cancels_and_no_process_is_started(frames, tmp_path):
    script = "import gstnpu, sys; gstnpu.compile(*sys.argv[1:3], calib=sys.argv[3])"
    arguments = (ROOT / "pipelines/models/person.onnx", tmp_path / "m.npu", frames)
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PATH": ""},
    ) as process:
        assert any(line.startswith("read samples") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert said.endswith("KeyboardInterrupt\n")
    assert list(tmp_path.iterdir()) == []
