"""The commands around a binary, and their errors."""

import json
import re
import struct

import cv2
import numpy as np
import pytest

from command import ROOT, compile_model, launch, lines, npu, refusal, save
from graphs import Graph
from judges import letterboxed

SOURCE = ROOT / "pipelines/models/person.onnx"


def test_inspect_tells_what_a_binary_holds(person):
    summary = json.loads(npu("inspect", person, "--json").stdout)
    assert summary["format_version"] == 1
    assert (summary["labels"], summary["host_nodes"], summary["score"]) == (["person"], [], 0.5)
    assert summary["macs"] == summary["device_macs"] > 4e9
    assert {"target", "contexts"} <= summary.keys()
    assert "640×640 rgb, letterbox, (pixel - 0) / 255" in npu("inspect", person).stdout


def test_bench_and_doctor_report_what_is_in_use(person, frames):
    done = npu(
        "bench", person, "--json", "--threads", 2, "--frames", 3, "--input", frames / "00.png"
    )
    figures = json.loads(done.stdout)
    assert (figures["device"], figures["threads"], figures["frames"]) == ("cpu", 2, 3)
    assert figures["p99_ms"] >= figures["median_ms"] > 0 < figures["fps"]
    state = json.loads(npu("doctor", "--json").stdout)
    assert (state["isa"], state["problems"]) == (figures["isa"], [])


def test_bench_runs_streams_in_turn(person):
    command = ("bench", person, "--streams", 3, "--frames", 7)
    figures = json.loads(npu(*command, "--json").stdout)
    assert (figures["streams"], figures["frames"]) == (3, 7)
    assert "mean_batch" not in figures
    assert "3 streams, 7 frames" in npu(*command).stdout


def test_run_obeys_its_thresholds_and_draws(person, frames, tmp_path):
    def boxes(*options):
        return lines(npu("run", person, frames / "03.png", *options).stdout)[0]["detections"]

    usual = boxes("--draw", tmp_path)
    assert min(box["score"] for box in usual) > 0.5
    assert len(boxes("--score", 0.01)) > len(usual) < len(boxes("--iou", 0.99))
    assert boxes("--max-detections", 1) == usual[:1]
    x, y, _, height = (round(value) for value in usual[0]["box"])
    blue, green, red = cv2.imread(str(tmp_path / "03.jpg"))[y + height // 2, x & ~1].astype(int)
    assert green > max(blue, red) + 60


def test_a_picture_is_turned_by_its_exif_orientation(person, frames, tmp_path):
    turned = cv2.imencode(".jpg", np.rot90(cv2.imread(str(frames / "03.png"))))[1].tobytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    marker = b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif
    (tmp_path / "phone.jpg").write_bytes(turned[:2] + marker + turned[2:])
    upright, phone = lines(npu("run", person, frames / "03.png", tmp_path / "phone.jpg").stdout)
    assert (phone["width"], phone["height"]) == (768, 576)
    assert any(
        box["box"] == pytest.approx(upright["detections"][0]["box"], abs=5)
        for box in phone["detections"]
    )


def test_preprocessing_is_opencvs_within_a_step(pictures, tmp_path):
    g = Graph()
    output = g.Identity(g.input(1, 3, 64, 64))
    options = ("--resize", "letterbox", "--std", 255)
    compile_model(save(g.model(output), tmp_path), tmp_path / "m.npu", *options)
    npu("run", tmp_path / "m.npu", pictures / "0.png", "--tensors", tmp_path)
    wanted = letterboxed(cv2.imread(str(pictures / "0.png")), 64)[0]
    assert np.abs(np.load(tmp_path / "0.npz")[output] - wanted).max() < 1.01 / 255


def test_run_goes_on_past_a_bad_picture_and_replaces_no_input(person, pictures):
    (pictures / "1.png").write_bytes(b"")
    cv2.imwrite(str(pictures / "0.jpg"), cv2.imread(str(pictures / "0.png")))
    before = (pictures / "0.jpg").read_bytes()
    done = npu("run", person, pictures, "--draw", pictures, status=1)
    assert len(lines(done.stdout)) == 10
    assert "1.png" in done.stderr
    assert (pictures / "0.jpg").read_bytes() == before
    assert (pictures / "0-3.jpg").exists()


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 0x40]) + data[position + 1 :]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: None, "No such file"),
        (lambda data: b"", "is empty"),
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda data: flipped(data, len(data) // 2), "damaged"),
        (lambda data: SOURCE.read_bytes(), "is an ONNX model"),
    ],
)
def test_a_bad_binary_is_refused_everywhere(spoil, words, person, frames, tmp_path):
    path, output = tmp_path / "bad.npu", tmp_path / "output"
    if (data := spoil(person.read_bytes())) is not None:
        path.write_bytes(data)
    assert words in refusal("run", path, frames, "--draw", output)
    assert words in refusal("inspect", path)
    assert words in refusal("bench", path)
    pipeline = (
        f"videotestsrc ! npuinfer model-file={path} ! npunms"
        f" ! npuexport location={output} ! fakesink"
    )
    assert (
        f"GstNpuInfer:npuinfer0: {refusal('inspect', path)[7:40]}"
        in launch(pipeline, status=[1, 255]).stderr
    )
    assert not output.exists()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: None, "No such file"),
        (lambda data: b"", "is empty"),
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda data: flipped(data, 0), "damaged"),
        (lambda data: flipped(data, data.index(b"Sigmoid_output_0")), "nothing gives"),
        (lambda data: b"PK\3\4" + data[:99], "PyTorch checkpoint"),
    ],
)
def test_a_bad_model_leaves_the_output_as_it_was(spoil, words, tmp_path):
    path, output = tmp_path / "bad.onnx", tmp_path / "out/m.npu"
    if (data := spoil(SOURCE.read_bytes())) is not None:
        path.write_bytes(data)
    output.parent.mkdir()
    output.write_text("earlier")
    assert words in refusal("compile", path, "-o", output)
    assert [each.read_text() for each in output.parent.iterdir()] == ["earlier"]


def test_no_flipped_bit_in_a_model_crashes_the_compiler(tmp_path):
    g = Graph()
    x = g.silu(g.conv(g.input(1, 1, 4, 4), 1, 2, strides=[1, 1]))
    data = g.model(g.MaxPool(g.Concat(x, x, axis=1), kernel_shape=[2, 2])).SerializeToString()
    statuses = set()
    for position in g.random.choice(len(data), 40, replace=False):
        changed = bytearray(data)
        changed[position] ^= 1 << int(g.random.integers(8))
        (tmp_path / "m.onnx").write_bytes(changed)
        done = npu("compile", tmp_path / "m.onnx", "-o", tmp_path / "m.npu", status=[0, 1])
        assert "fault in gst-npu" not in done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def test_the_output_is_checked_before_the_work(tmp_path):
    copy = tmp_path / "m.onnx"
    copy.write_bytes(SOURCE.read_bytes())
    assert "which is an input" in refusal("compile", copy, "-o", copy)
    assert refusal("compile", copy, "-o", tmp_path / "none/m.npu").startswith("error: cannot write")


@pytest.mark.parametrize(
    "words",
    [
        "",
        "frobnicate",
        "compile m.onnx",
        "run m.npu a.jpg --score nan",
        "run m.npu a.jpg --iou 2",
        "bench m.npu --threads -1",
        "compile m.onnx -o m.npu --precision int4",
    ],
)
def test_wrong_usage_has_status_2(words):
    assert "--help" in refusal(*words.split(), status=2)


def test_compile_ends_with_the_cpus_time_and_simulates_only_a_named_target(tmp_path):
    g = Graph()
    command = ("compile", save(g.model(g.Tanh(g.input(64))), tmp_path), "-o", tmp_path / "m.npu")
    said = npu(*command).stderr
    assert re.match(r"speed: [\d.]+ ms a frame on this CPU", said.splitlines()[-1])
    assert "frames a second" not in said
    assert "simulated" in npu(*command, "--target", "edge13").stderr
    assert "speed" not in npu(*command, "-q").stderr
