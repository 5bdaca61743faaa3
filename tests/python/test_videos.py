"""Files, videos, drawing, ONNX models and pickles, against the command and the elements."""

import functools
import http.server
import pickle
import shutil
import sys
import threading

import cv2
import numpy as np
import pytest

import gstnpu
from gstnpu.hailo import postproc_yolov8_pose

from command import ROOT, call, launch, lines, npu
from detectors import write_yolov8
from services import free_port

STORED = ROOT / "tests/format/version-1"


@pytest.fixture(scope="module")
def model(person):
    with gstnpu.Model(person) as opened:
        yield opened


def assert_same(found, wanted):
    assert len(found) == len(wanted)
    for got, box in zip(found, wanted, strict=True):
        assert (got.label, got.track) == (box["label"], box.get("track"))
        assert [got.score, *got.box] == pytest.approx([box["score"], *box["box"]], abs=0.011)


def test_detect_takes_a_path(model, person, frames):
    wanted = lines(npu("run", person, frames / "03.png").stdout)[0]["detections"]
    assert_same(model.detect(frames / "03.png"), wanted)
    with pytest.raises(gstnpu.Error, match="No such file"):
        model.detect("none.png")


@pytest.mark.parametrize("every", [1, 3])
def test_a_stream_gives_the_lines_of_npu_run(every, model, person, clip):
    wanted = lines(npu("run", person, clip, "--track", "--every", every).stdout)
    assert [line["frame"] for line in wanted] == [*range(0, 13, every)]
    assert any("track" in box for box in wanted[-1]["detections"])
    found = list(model.stream(clip.as_uri(), track=True, every=every))
    for frame, line in zip(found, wanted, strict=True):
        assert (frame.index, frame.pts) == (line["frame"], line["pts"])
        assert_same(frame.detections, line["detections"])
    first = cv2.VideoCapture(str(clip)).read()[1][..., ::-1]
    assert np.abs(found[0].picture.astype(int) - first).mean() < 3


def test_npu_run_tracks_as_nputrack_does(person, video, tmp_path):
    clip = tmp_path / "clip.y4m"
    call("ffmpeg", "-i", video, "-frames:v", 40, clip)
    elements = f"npuinfer model-file={person} ! npunms ! nputrack ! npuexport ! fakesink"
    parse = "rawvideoparse width=768 height=576 framerate=10/1"
    call("ffmpeg", "-i", clip, "-f", "rawvideo", tmp_path / "raw")
    wanted = lines(launch(f"filesrc location={tmp_path}/raw ! {parse} ! {elements}").stdout)
    found = lines(npu("run", person, clip, "--track").stdout)
    assert [line["detections"] for line in found] == [line["detections"] for line in wanted]


def test_a_stream_takes_a_web_address_and_hides_its_password(model, clip):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=clip.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        found = list(model.stream(f"http://127.0.0.1:{server.server_port}/a%20clip.avi", every=6))
        server.shutdown()
    assert found == list(model.stream(clip, every=6))
    with pytest.raises(gstnpu.Error, match=r"me:\*\*\*@"):
        model.stream(f"rtsp://me:secret@127.0.0.1:{free_port()}/a")


def test_a_damaged_video_raises_after_its_frames(model, clip, tmp_path):
    (tmp_path / "cut.avi").write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    stream = model.stream(tmp_path / "cut.avi", every=4)
    assert next(stream).index == 0
    with pytest.raises(gstnpu.Error, match="cut short"):
        list(stream)


@pytest.mark.parametrize("name", ["yolov8", "masks", "keypoints"])
def test_draw_paints_as_npuoverlay_does(name, tmp_path):
    picture = cv2.resize(cv2.imread(str(STORED / "picture.png")), (320, 240))
    picture.tofile(tmp_path / "in")
    launch(
        f"filesrc location={tmp_path}/in ! rawvideoparse format=bgr width=320 height=240"
        f" ! npuinfer model-file={STORED / name}.npu ! npunms max-detections=3 ! npuoverlay"
        f" ! filesink location={tmp_path}/out"
    )
    wanted = np.fromfile(tmp_path / "out", np.uint8).reshape(picture.shape).astype(int)
    found = gstnpu.Model(STORED / f"{name}.npu").detect(picture, color="bgr", max_detections=3)
    before = picture.copy()
    assert np.abs(gstnpu.draw(picture, found, color="bgr") - wanted).max() <= 2
    assert np.abs(gstnpu.draw(picture[..., ::-1], found)[..., ::-1] - wanted).max() <= 2
    assert np.array_equal(picture, before)
    assert np.abs(picture - wanted).max() > 50


def test_an_onnx_model_calibrates_itself(tmp_path, cache):
    source = write_yolov8(tmp_path / "model.onnx")
    scenes = np.random.default_rng(0).integers(0, 256, (96, 8, 12, 3), np.uint8)
    with pytest.warns(UserWarning, match="names no classes"):
        model = gstnpu.Model(source, compile_options="--score 0.3")
    assert (model.stage, model.head, model.size) == ("gathering", "YOLOv8", (48, 32))
    assert min(each.score for scene in scenes for each in model.detect(scene)) > 0.3
    model.wait()
    assert gstnpu.Model(source.read_bytes(), compile_options=["--score", "0.3"]).stage == "integer"
    assert len(list(cache.iterdir())) == 1


def test_a_program_may_end_while_its_model_compiles():
    script = """if True:
        import sys, time, numpy, gstnpu
        model = gstnpu.Model(sys.argv[1], compile_options=["--calib", sys.argv[2]])
        time.sleep(1)
        print(model.stage)"""
    words = (ROOT / "pipelines/models/person.onnx", ROOT / "docs/demo.jpg")
    assert call(sys.executable, "-c", script, *words).stdout == "compiling\n"


def test_a_pickle_holds_the_model(model, person, frames, tmp_path):
    path = shutil.copy(person, tmp_path / "copy.npu")
    opened = gstnpu.Model(path, threads=1)
    kept = pickle.dumps(opened)
    shutil.copy(STORED / "yolov8.npu", path)
    found = pickle.loads(pickle.dumps(pickle.loads(kept))).detect(frames / "03.png")
    assert pickle.loads(pickle.dumps(found)) == model.detect(frames / "03.png")
    with pytest.raises(gstnpu.Error, match="has changed"):
        pickle.dumps(opened)


def test_hailo_gives_rows_by_class_as_picamera2s_does(model, person, frames):
    with gstnpu.Hailo(person) as hailo:
        height, width, channels = hailo.get_input_shape()
        frame = cv2.resize(cv2.imread(str(frames / "03.png")), (width, height))
        [rows] = hailo.run(frame)
        assert np.array_equal(hailo.run_async(frame).result()[0], rows)
        assert hailo.describe()[0] == [("images", (1, channels, 640, 640), "FLOAT32")]
    found = model.detect(frame, color="bgr")
    wanted = [(y, x, y + h, x + w) for x, y, w, h in (each.box for each in found)]
    assert rows[:, :4] * 640 == pytest.approx(np.array(wanted), abs=0.01)
    assert rows[:, 4].tolist() == [each.score for each in found] != []


def test_hailo_gives_poses_as_picamera2s_helper_does():
    frame = cv2.imread(str(STORED / "picture.png"))
    with gstnpu.Hailo(STORED / "keypoints.npu") as hailo:
        poses = postproc_yolov8_pose(1, hailo.run(frame), frame.shape[:2])
        found = hailo.model.detect(frame, color="bgr")
    assert np.array_equal(poses["keypoints"][0], [each.keypoints[:, :2] for each in found])
    assert poses["scores"].shape == (1, len(found), 1)
