"""Calibration data as people have it, and the check that follows it."""

import json

import cv2
import numpy as np
import pytest

from command import compile_model, npu, refusal, run_tensors, save
from detectors import start, yolov8
from graphs import Graph, small_network
from judges import float_outputs, worst_sqnr


@pytest.fixture
def source(tmp_path):
    g = Graph()
    metadata = {"Image.NominalPixelRange": "Normalized_0_1"}
    return save(g.model(small_network(g, g.input(1, 3, 72, 96)), **metadata), tmp_path)


def binary_from(source, *options):
    compile_model(source, source.with_suffix(".npu"), "--precision", "int8", *options)
    return source.with_suffix(".npu").read_bytes()


def test_every_form_of_the_same_pictures_gives_the_same_binary(source, pictures, tmp_path):
    wanted = binary_from(source, "--calib", pictures, "--jobs", 1)
    paths = sorted(pictures.iterdir())
    pixels = np.stack([cv2.imread(str(path))[..., ::-1] for path in paths])
    planar = pixels.transpose(0, 3, 1, 2)
    (tmp_path / "list.txt").write_text("".join(f"pictures/{path.name}\r\n" for path in paths))
    np.save(tmp_path / "pixels.npy", pixels)
    np.save(tmp_path / "float_pixels.npy", np.asfortranarray(pixels.astype(">f8")))
    np.savez_compressed(tmp_path / "inputs.npz", x0=planar[:, None].astype(np.float32) / 255)
    for folder in ("tensors", "raw"):
        (tmp_path / folder).mkdir()
    for index in range(len(paths)):
        np.save(tmp_path / f"tensors/{index}.npy", planar[index])
        pixels[index].tofile(tmp_path / f"raw/{index}.raw")
    for form in ("pictures", "list.txt", "pixels.npy", "float_pixels.npy", "inputs.npz", "tensors"):
        assert binary_from(source, "--calib", tmp_path / form, "--jobs", 3) == wanted, form
    raw = ("--raw", "uint8", "--calib")
    assert binary_from(source, *raw, tmp_path / "raw") == binary_from(source, *raw, pictures)


def test_a_folder_as_it_comes(source, pictures, tmp_path):
    picture = cv2.imread(str(pictures / "0.png"))
    (pictures / "more").mkdir()
    cv2.imwrite(str(pictures / "more/gray.JPG"), picture[..., 0])
    cv2.imwrite(str(pictures / "more/alpha.png"), cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA))
    cv2.imwrite(str(pictures / "more/deep.png"), picture.astype(np.uint16) * 257)
    (pictures / "cut.jpg").write_bytes(cv2.imencode(".jpg", picture)[1].tobytes()[:-400])
    for name in (".DS_Store", "0.txt", "broken.png"):
        (pictures / name).write_text("0 0.5 0.5 1 1")
    log = npu("compile", source, "-o", tmp_path / "m.npu", "--calib", pictures).stderr
    assert "skipped 2 of 15 files" in log
    assert "13 samples" in log
    assert "on 3 samples kept out of calibration" in log


def test_many_samples_are_thinned_out(source, tmp_path):
    np.save(
        tmp_path / "many.npy", np.random.default_rng(0).integers(0, 256, (400, 72, 96, 3), np.uint8)
    )
    log = npu("compile", source, "-o", tmp_path / "m.npu", "--calib", tmp_path / "many.npy").stderr
    assert "128 samples" in log
    assert "holds uint8 pixel values" in log


def test_floats_in_the_models_layout_go_in_as_they_are(source, tmp_path):
    feed = {"x0": np.random.default_rng(0).integers(0, 256, (1, 3, 72, 96)).astype(np.float32)}
    np.savez(tmp_path / "data.npz", **feed)
    log = npu("compile", source, "-o", tmp_path / "m.npu", "--calib", tmp_path / "data.npz").stderr
    assert "look like pixels" in log
    assert worst_sqnr(float_outputs(source, feed), run_tensors(tmp_path / "m.npu", feed)) > 30


def test_pixels_that_a_detector_will_never_get_are_refused(tmp_path):
    g, features = start()
    np.save(tmp_path / "data.npy", 255 * g.feed["x0"])
    command = ("compile", save(g.model(yolov8(g, features)), tmp_path), "-o", tmp_path / "m.npu")
    assert "save them as uint8" in refusal(*command, "--calib", tmp_path / "data.npy")


@pytest.mark.parametrize(("kind", "white"), [(np.uint8, 255), (np.uint16, 4095)])
def test_dark_samples_or_none_leave_room_for_daylight(kind, white, source, tmp_path):
    pixels = np.random.default_rng(0).integers(0, white + 1, (9, 72, 96, 3), kind)
    np.save(tmp_path / "dark.npy", pixels[1:] // 16)
    feed = {"x0": pixels[:1].transpose(0, 3, 1, 2) / np.float32(white)}
    for samples in (("--calib", tmp_path / "dark.npy"), ()):
        compile_model(source, tmp_path / "m.npu", "--raw", kind.__name__, "--std", white, *samples)
        assert worst_sqnr(float_outputs(source, feed), run_tensors(tmp_path / "m.npu", feed)) > 28


def test_the_samples_that_are_kept_out_have_no_part_in_the_model(tmp_path):
    g = Graph()
    source = save(g.model(g.conv(g.input(1, 4, 6, 6), 4, 4)), tmp_path)
    layers = []
    for factor in (1, 1.3):
        np.save(
            tmp_path / "data.npy",
            np.random.default_rng(0).uniform(-1, 1, (16, 4, 6, 6)).astype("f")
            * np.float32([1, 1, 1, factor] * 4)[:, None, None, None],
        )
        summary = compile_model(source, tmp_path / "m.npu", "--calib", tmp_path / "data.npy")
        layers.append(
            (summary["layers"], run_tensors(tmp_path / "m.npu", g.feed)["Conv_0:0"].tolist())
        )
    assert summary["accuracy"]["sqnr_db"] < 30
    assert layers[0] == layers[1]


def test_the_binary_tells_what_it_was_checked_on(source, pictures, tmp_path):
    np.save(
        tmp_path / "many.npy", np.random.default_rng(0).integers(0, 256, (64, 72, 96, 3), np.uint8)
    )
    for samples, verdict, words in (
        (None, "thin", "unknown on real data"),
        (pictures / "0.png", "thin", "1 sample reused"),
        (pictures, "thin", "fewer than 16 samples were kept out"),
        (tmp_path / "many.npy", "passed", "16 samples kept out of calibration"),
    ):
        summary = compile_model(
            source, tmp_path / "m.npu", *(("--calib", samples) if samples else ())
        )
        assert summary["verdict"] == verdict
        assert json.loads(npu("inspect", tmp_path / "m.npu", "--json").stdout) == summary
        assert words in npu("inspect", tmp_path / "m.npu").stdout
    assert "NO CALIBRATION DATA" in npu("compile", source, "-o", tmp_path / "m.npu", "-q").stderr


def test_unusable_data_is_refused(source, tmp_path):
    (tmp_path / "empty").mkdir()
    np.save(tmp_path / "small.npy", np.zeros((4, 3, 8, 8)))
    np.save(tmp_path / "nan.npy", np.full((3, 72, 96), np.nan, np.float32))
    (tmp_path / "frame.raw").write_bytes(b"1234")
    for name, words in {
        "none": "No such file",
        "empty": "holds no pictures",
        "small.npy": "[4, 3, 8, 8]",
        "nan.npy": "not finite",
        "frame.raw": "--raw uint16",
    }.items():
        assert words in refusal(
            "compile", source, "-o", tmp_path / "m.npu", "--calib", tmp_path / name
        )


@pytest.fixture
def fragile(tmp_path):
    """One channel of the first layer is huge, and the second layer reads only the others."""
    g = Graph()
    first, second = g.normal(8, 4, 1, 1), g.normal(8, 8, 1, 1)
    first[0] *= 1000
    second[:, 0] = 0
    x = g.conv(g.conv(g.Conv(g.Conv(g.input(1, 4, 6, 6), first), second), 8, 32, 3), 32, 8, 3)
    np.save(tmp_path / "data.npy", g.normal(24, 4, 6, 6))
    return save(g.model(x), tmp_path), "-o", tmp_path / "m.npu", "--calib", tmp_path / "data.npy"


def test_a_ruined_model_is_not_written_and_its_layer_is_named(fragile, tmp_path):
    message = refusal("compile", *fragile, "--precision", "int8", status=3)
    assert "lose the most:\n  Conv_1:" in message
    assert not (tmp_path / "m.npu").exists()
    assert "ruined" in npu("compile", *fragile, "--precision", "int8", "--force").stderr
    report = npu("compare", fragile[0], tmp_path / "m.npu", tmp_path / "data.npy").stdout
    assert report.endswith("on its own: Conv_1\n")


def test_the_default_widens_just_the_layers_that_need_it(fragile, tmp_path):
    summary = compile_model(fragile[0], *fragile[2:])
    assert [layer["precision"] for layer in summary["layers"]][:2] == ["int16"] * 2
    assert summary["accuracy"]["sqnr_db"] > 30
    feed = {"x0": np.load(tmp_path / "data.npy")[:1]}
    assert worst_sqnr(float_outputs(fragile[0], feed), run_tensors(tmp_path / "m.npu", feed)) > 30


def test_a_channel_of_tiny_weights_keeps_its_bias(tmp_path):
    g = Graph()
    weights = g.normal(4, 4, 3, 3) * np.array([1, 1e-12, 0, 1], np.float32)[:, None, None, None]
    model = g.model(g.Conv(g.input(1, 4, 6, 6), weights, [0.0, 9.0, -7.0, 0.0]))
    compile_model(save(model, tmp_path), tmp_path / "m.npu", "--precision", "int8")
    assert worst_sqnr(float_outputs(model, g.feed), run_tensors(tmp_path / "m.npu", g.feed)) > 30
