"""The scripts of pipelines/, with stand-ins for cameras and screens."""

import cv2
import numpy as np
import pytest

from command import ROOT, call, compile_model, launch, lines, save
from graphs import Graph

EXPORT = {"SINK": "npuexport ! fakesink"}
LIVE = "videotestsrc is-live=true num-buffers=45"


def test_a_file_has_every_frame_inferred_and_tracked(person, clip):
    found = lines(call(ROOT / "pipelines/file", person, clip, env=EXPORT).stdout)
    assert [line["frame"] for line in found] == [*range(13)]
    assert not any("inferred" in line or "source_pts" in line for line in found)
    assert any("track" in box for box in found[-1]["detections"])


@pytest.mark.parametrize(
    ("script", "source"),
    [("usb-camera", f"{LIVE} ! jpegenc"), ("pi-camera", LIVE), ("headless", LIVE)],
)
def test_a_camera_keeps_every_frame_and_gets_late_results(script, source, person):
    found = lines(call(ROOT / "pipelines" / script, person, env=EXPORT | {"SOURCE": source}).stdout)
    assert len(found) == 45
    assert found[0]["inferred"] is False
    fresh = [line for line in found if "inferred" not in line]
    assert fresh
    assert all(line["source_pts"] < line["pts"] for line in fresh)


def test_the_grid_shows_four_streams(person, clip, tmp_path):
    sink = f"pngenc ! multifilesink location={tmp_path}/%02d.png"
    call(ROOT / "pipelines/grid", person, *[clip.as_uri()] * 4, env={"SINK": sink})
    picture = cv2.imread(str(tmp_path / "08.png")).astype(int)
    assert picture.shape == (720, 1280, 3)
    assert np.abs(picture[:360, :640] - picture[360:, 640:]).mean() < 1
    assert ((picture[..., 1] > 200) & (picture[..., 2] < 90)).sum() > 1000, "no green boxes"


@pytest.mark.parametrize(
    ("channels", "kind", "options", "layout"),
    [
        (1, np.uint16, ("--raw", "uint16", "--std", 4096), "gray16-le"),
        (3, np.uint8, ("--resize", "letterbox"), "rgb"),
    ],
)
def test_a_picture_model_replaces_the_frame(channels, kind, options, layout, tmp_path):
    """The model inverts. The RGB frame is flatter than its input."""
    largest, height = (4096, 32) if channels == 1 else (255, 16)
    g = Graph()
    weights = -np.eye(channels)[..., None, None]
    model = g.model(g.Conv(g.input(1, channels, 32, 48), weights, np.ones(channels)))
    binary = tmp_path / "invert.npu"
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((4, channels, 32, 48), "f"))
    options = (*options, "--calib", tmp_path / "x.npy", "--precision", "int16")
    compile_model(save(model, tmp_path), binary, *options)
    frame = np.random.default_rng(1).integers(0, largest, (height, 48, channels)).astype(kind)
    frame.tofile(tmp_path / "in")
    launch(
        f"filesrc location={tmp_path}/in ! rawvideoparse format={layout} width=48 height={height}"
        f" ! npuinfer model-file={binary} output=picture ! filesink location={tmp_path}/out"
    )
    result = np.fromfile(tmp_path / "out", kind).reshape(frame.shape).astype(int)
    assert np.abs(result - (largest - frame.astype(int))).max() <= 1


def test_a_detector_cannot_replace_the_frame(person):
    pipeline = f"videotestsrc ! npuinfer model-file={person} output=picture ! fakesink"
    assert "layout and channels of its input" in launch(pipeline, status=(1, 255)).stderr
