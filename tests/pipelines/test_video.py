"""The demo's detector on a real video, through real pipelines."""

import itertools
import platform
import shutil

import cv2
import pytest

from command import ROOT, call, launch, lines, npu
from judges import agreement, float_people, open_session, video_frames

DETECT = "npuinfer model-file={} ! npunms class-confidence-threshold=0.001"


@pytest.fixture(scope="module")
def clip(frames, tmp_path_factory):
    """The twelve frames, as H.264 in BT.709."""
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    launch(
        f"multifilesrc location={frames}/%02d.png caps=image/png,framerate=10/1 ! pngdec"
        " ! videoconvert ! video/x-raw,format=I420,colorimetry=bt709 ! x264enc"
        f" ! mp4mux ! filesink location={path}"
    )
    return path


def test_the_pipeline_agrees_with_the_float_model(person, video):
    done = launch(
        f"filesrc location={video} ! decodebin ! identity eos-after=41 ! {DETECT.format(person)}"
        " ! npuoverlay ! npuexport ! fakesink"
    )
    found = lines(done.stdout)[:40]  # The decoder may still push what it holds.
    assert [(line["frame"], line["pts"]) for line in found] == [(i, i * 10**8) for i in range(40)]
    session = open_session(ROOT / "pipelines/models/person.onnx")
    truth = [float_people(session, frame) for frame in itertools.islice(video_frames(video), 40)]
    assert agreement([line["detections"] for line in found], truth) > 88


def test_the_command_and_the_pipeline_give_the_same_boxes(person, clip):
    piped = launch(
        f"filesrc location={clip} ! decodebin ! {DETECT.format(person)} ! npuexport ! fakesink"
    )
    run = npu("run", person, clip, "--score", 0.001, "--threads", 1)
    assert len(lines(run.stdout)) == 12
    assert [line["detections"] for line in lines(run.stdout)] == [
        line["detections"] for line in lines(piped.stdout)
    ]


def test_the_other_branch_of_a_tee_stays_clean(person, clip, tmp_path):
    source = f"filesrc location={clip} ! decodebin"
    launch(f"{source} ! filesink location={tmp_path}/plain")
    launch(
        f"{source} ! {DETECT.format(person)} ! tee name=t"
        f" ! queue ! npuoverlay ! filesink location={tmp_path}/drawn"
        f" t. ! queue ! filesink location={tmp_path}/clean"
    )
    plain, drawn, clean = ((tmp_path / name).read_bytes() for name in ("plain", "drawn", "clean"))
    assert clean == plain != drawn


def test_the_demo_takes_a_model_and_a_video_of_any_name(clip, tmp_path):
    video = shutil.copy(clip, tmp_path / 'my "own" clip! $(é).mp4')
    call(
        ROOT / "pipelines/demo",
        ROOT / "pipelines/models/person.onnx",
        video,
        cwd=tmp_path,
        env={"DISPLAY": "", "WAYLAND_DISPLAY": ""},
    )
    drawn = list(video_frames(tmp_path / "demo.mp4"))
    assert len(drawn) == 12
    assert cv2.inRange(drawn[5], (0, 200, 0), (130, 255, 110)).sum() > 255 * 1000


@pytest.mark.full
@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates an x86 processor")
def test_a_processor_without_avx2_gives_the_same_boxes(person, frames):
    command = ("run", person, frames / "00.png", "--score", 0.01)
    emulated = ("qemu-x86_64", "-cpu", "Nehalem", shutil.which("npu"))
    assert "in use: scalar" in call(*emulated, "doctor").stdout
    assert call(*emulated, *command).stdout == npu(*command).stdout
