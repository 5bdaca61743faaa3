"""YOLOv8n's ONNX file in a pipeline and in the server, against the float model."""

import itertools
import re
import sys
import time

import cv2
import pytest

from command import call, compile_model, lines, npu
from frigate import Client, Server, to_boxes, to_tensor
from judges import agreement, float_objects, open_session, video_frames
from services import Service

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def source(shared):
    return shared / "models/yolov8n.onnx"


def elements(source, log):
    return (
        f"npuinfer model-file={source} ! npunms class-confidence-threshold=0.1"
        f" ! npuexport location={log} ! fakesink"
    )


def play(start, source, log):
    said = call("gst-launch-1.0", "-m", *f"{start} ! {elements(source, log)}".split()).stdout
    stages = re.findall(r"npu-model, stage=\(string\)(\w+)", said)
    return stages, [line["detections"] for line in lines(log.read_text())]


def check(what, found, truth):
    figure = agreement(found, truth)
    print(f"{what}: agreement {figure:.1f}")
    assert len(found) == len(truth)
    assert figure >= 93


@pytest.fixture(scope="module")
def truth(source, video, tmp_path_factory):
    """Another decoder's pixels would cost float itself four points, so it gets the same ones."""
    binary = tmp_path_factory.mktemp("truth") / "float.npu"
    compile_model(source, binary, "--precision", "float")
    floats = play(f"filesrc location={video} ! decodebin", binary, binary.with_name("log"))[1]
    return [[box for box in boxes if box["score"] >= 0.25] for boxes in floats]


def test_a_file_with_an_empty_cache_and_then_with_a_full_one(source, video, truth, tmp_path):
    start = f"filesrc location={video} ! decodebin"
    stages, found = play(start, source, tmp_path / "log")
    assert stages[:2] == ["gathering", "compiling"]
    check("the first start", found, truth)
    stages, found = play(start, source, tmp_path / "log")
    assert stages == ["integer"]
    check("the second start", found, truth)


@pytest.mark.parametrize("first", [100, 400])
def test_other_moments_calibrate_as_well(first, source, video, truth, cache, tmp_path):
    """From frame 400 on, 8 bits look right, though the whole clip would agree at only 83."""
    whole, part = f"filesrc location={video} ! decodebin", tmp_path / "part"
    save = f"identity eos-after={first + 101} ! multifilesink location={part}%d max-files=110"
    call("gst-launch-1.0", *f"{whole} ! video/x-raw,format=I420 ! {save}".split())
    start = f"multifilesrc location={part}%d index={first}"
    start += " ! rawvideoparse format=i420 width=768 height=576 framerate=10/1"
    play(start, source, tmp_path / "start")
    [cached] = cache.iterdir()
    check(f"calibrated from frame {first} on", play(whole, cached, tmp_path / "log")[1], truth)
    assert 40 < int(re.search(r"(\d+)% of the MACs", npu("inspect", cached).stdout)[1]) <= 50


# Frames of the empty street in the dark until it is told, and then the video as it is.
DAWN = """
import sys, pathlib, cv2, numpy
reader = cv2.VideoCapture(sys.argv[1])
frames = [reader.read()[1] for _ in range(795)]
night = numpy.median(frames[::40], axis=0) * 0.04
random = numpy.random.default_rng(0)
dark = [numpy.uint8(night + random.uniform(0, 2, night.shape)) for _ in range(100)]
with open(sys.argv[2], "wb") as pipe:
    while not pathlib.Path(sys.argv[3]).exists():
        pipe.write(dark[random.integers(100)].tobytes())
    pipe.writelines(frame.tobytes() for frame in frames)
"""


def test_a_stream_that_starts_dark_and_empty_recovers(source, video, tmp_path):
    pipe, log, day = tmp_path / "pipe", tmp_path / "log", tmp_path / "day"
    call("mkfifo", pipe)
    start = f"filesrc location={pipe} blocksize=1000000"
    start += " ! rawvideoparse format=bgr width=768 height=576 framerate=10/1"
    with (
        Service(sys.executable, "-c", DAWN, video, pipe, day),
        Service("gst-launch-1.0", "-m", *f"{start} ! {elements(source, log)}".split()) as camera,
    ):
        camera.wait_for("stage=(string)integer", patience=900)
        day.touch()
        assert camera.process.wait(900) == 0
        print("".join(line for line in camera.lines.queue if "npu-model" in line))
    found = [line["detections"] for line in lines(log.read_text())]
    session, frames = open_session(source), itertools.islice(video_frames(video), 195, None)
    check("after the dark", found[-600:], [float_objects(session, frame) for frame in frames])


def test_the_server_gives_floats_boxes_also_while_it_compiles(source, video):
    session = open_session(source)
    frames = [cv2.resize(x, (640, 640)) for x in itertools.islice(video_frames(video), 0, None, 4)]
    truth = [float_objects(session, frame) for frame in frames]
    with Server("--score", 0.1) as server:
        client = Client(server.endpoint).shake_hands(source)

        def detect_all():
            return [to_boxes(client.detect(to_tensor(x[..., ::-1])), 640, 640) for x in frames]

        check("while it compiles", detect_all(), truth)
        server.wait_for("being compiled")
        deadline = time.monotonic() + 900
        while not any("integers" in line for line in list(server.lines.queue)):
            assert time.monotonic() < deadline
            client.detect(to_tensor(frames[0]))
            time.sleep(1)
        check("in integers", detect_all(), truth)
