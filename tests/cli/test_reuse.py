"""Reuse between frames, with the demo's detector."""

import json

import pytest

from command import ROOT, launch, lines, npu, refusal
from judges import agreement


def boxes_of(text):
    return [line["detections"] for line in lines(text)]


def test_exact_reuse_gives_what_each_frame_gives_alone(person, clip):
    """The sim device reuses nothing."""
    command = ("run", person, clip, "--score", 0.1)
    assert npu(*command).stdout == npu(*command, "--device", "sim").stdout


def test_the_command_and_the_element_reuse_alike(person, clip, tmp_path):
    (tmp_path / "clip.avi").symlink_to(clip)
    found = boxes_of(npu("run", person, clip, "--reuse", "on", "--threads", 1).stdout)
    exact = boxes_of(npu("run", person, clip, "--reuse", "off").stdout)
    assert found != exact
    assert agreement(found, exact) >= 85
    exported = launch(
        f"filesrc location={tmp_path}/clip.avi ! avidemux ! avdec_mjpeg"
        f" ! npuinfer model-file={person} reuse=on threads=3 ! npunms ! npuexport ! fakesink"
    )
    assert agreement(boxes_of(exported.stdout), found) == pytest.approx(100)


def test_each_video_starts_anew(person, clip):
    found = boxes_of(npu("run", person, clip, clip, "--reuse", "on").stdout)
    assert found[: len(found) // 2] == found[len(found) // 2 :]


def test_bench_times_a_videos_frames_in_order(person, clip, frames):
    def bench(source, *options):
        return json.loads(npu("bench", person, "--json", "--input", source, *options).stdout)

    on, off = bench(clip, "--reuse", "on"), bench(clip, "--reuse", "off")
    assert on["frames"] == off["frames"] == len(lines(npu("run", person, clip).stdout))
    assert on["fps"] == pytest.approx(1000 / on["mean_ms"])
    assert bench(clip, "--frames", 30, "--streams", 2, "--reuse", "on")["frames"] == 30
    # One picture is computed anew each time, and a video's bars are not.
    alone = bench(frames / "00.png", "--frames", 3)
    assert 0 < on["computed_share"] < off["computed_share"] < alone["computed_share"] <= 1
    assert "video" in refusal("bench", person, "--reuse", "on")


def test_inspect_tells_what_reuse_takes(person):
    assert "reuse: with thresholds for " in npu("inspect", person).stdout
    assert "reuse: only exact" in npu("inspect", ROOT / "tests/format/version-1/yolov8.npu").stdout
