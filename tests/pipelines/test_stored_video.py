"""However a video is stored, the model sees it upright and undistorted, and whole."""

import cv2
import numpy as np
import pytest

from clips import FORMS, MIRRORED, ffmpeg, write_clip
from command import ROOT, call, compile_model, launch, lines, npu, save
from graphs import Graph
from judges import agreement, video_frames


@pytest.fixture(scope="module")
def upright(person, frames, tmp_path_factory):
    clip = write_clip(frames / "*.png", "upright", tmp_path_factory.mktemp("upright"))
    return [line["detections"] for line in lines(npu("run", person, clip).stdout)]


def assert_shows(upright, output, form):
    found = lines(output)
    assert {(line["width"], line["height"]) for line in found} == {(640, 480)}
    least = 70 if "anamorphic" in form else 85
    assert agreement([line["detections"] for line in found], upright) > least


@pytest.mark.parametrize("form", FORMS | MIRRORED)
def test_the_command_and_the_elements_find_the_same_people(form, person, frames, upright, tmp_path):
    clip = write_clip(frames / "*.png", form, tmp_path)
    run = npu("run", person, clip, "--score", 0.1).stdout
    assert_shows(upright, run, form)
    if form in MIRRORED:
        return
    detect = f"npuinfer model-file={person} ! npunms class-confidence-threshold=0.1 ! npuoverlay"
    for turner in ("", "videoconvert ! videoflip video-direction=auto !"):
        line = f"filesrc location={clip} ! decodebin ! {turner} {detect} ! npuexport ! fakesink"
        assert_shows(upright, launch(line).stdout, form)


@pytest.mark.parametrize("form", ["four_two_two", "anamorphic_portrait"])
def test_the_demo_writes_an_upright_video(form, frames, tmp_path):
    g = Graph()
    cells = [(g.conv(x, 3, 1, bias=-9.0), g.conv(x, 3, 64)) for x in levels(g)]
    model = save(g.model(*(name for pair in cells for name in pair)), tmp_path)
    clip = write_clip(frames / "*.png", form, tmp_path)
    call(
        ROOT / "pipelines/demo",
        model,
        clip,
        cwd=tmp_path,
        env={"DISPLAY": "", "WAYLAND_DISPLAY": ""},
    )
    drawn = next(video_frames(tmp_path / "demo.mp4"))
    assert drawn.shape[1] / drawn.shape[0] == pytest.approx(4 / 3, abs=0.01)
    wanted = cv2.resize(cv2.imread(str(frames / "00.png")), drawn.shape[1::-1])
    assert cv2.absdiff(drawn, wanted).mean() < 10


def levels(g):
    x = g.input(1, 3, 32, 32)
    return [g.AveragePool(x, kernel_shape=[n, n], strides=[n, n]) for n in (8, 16)]


def test_a_picture_model_sees_the_upright_frame_and_gives_it_back_as_stored(tmp_path):
    """The model darkens the upper half."""
    g = Graph()
    shade = np.repeat(np.float32([0, 1]), 16)[None, None, :, None]
    binary = tmp_path / "shade.npu"
    compile_model(
        save(g.model(g.Mul(g.input(1, 3, 32, 48), shade)), tmp_path), binary, "--std", 255
    )
    launch(
        "videotestsrc pattern=white num-buffers=1 ! video/x-raw,format=RGB,width=32,height=48"
        f" ! taginject tags=image-orientation=rotate-90 ! npuinfer model-file={binary}"
        f" output=picture ! filesink location={tmp_path}/out"
    )
    stored = np.fromfile(tmp_path / "out", np.uint8).reshape(48, 32, 3)
    assert stored[:, :16].max() <= 1
    assert stored[:, 16:].min() >= 254


@pytest.mark.parametrize("channels", [1, 3])
def test_a_raw_model_gets_all_16_bits_of_a_picture_or_a_video(channels, tmp_path):
    g = Graph()
    source = save(g.model(g.Neg(g.input(1, channels, 16, 24))), tmp_path)
    pixels = np.random.default_rng(0).integers(0, 4096, (16, 24, channels), np.uint16)
    cv2.imwrite(str(tmp_path / "a.png"), pixels[..., ::-1])
    ffmpeg("-i", tmp_path / "a.png", "-c:v", "png", tmp_path / "b.mkv")
    binary = tmp_path / "m.npu"
    compile_model(
        source,
        binary,
        "--raw",
        "uint16",
        "--std",
        4096,
        "--calib",
        tmp_path / "a.png",
        "--precision",
        "int16",
    )
    npu("run", binary, tmp_path / "a.png", tmp_path / "b.mkv", "--tensors", tmp_path)
    for name in ("a.npz", "b_000000.npz"):
        [got] = np.load(tmp_path / name).values()
        np.testing.assert_allclose(-4096 * got[0].transpose(1, 2, 0), pixels, atol=0.2)


def test_lines_name_their_video(person, clip, frames, tmp_path):
    other = write_clip(frames / "*.png", "upright", tmp_path, 2)
    found = lines(npu("run", person, other, clip).stdout)
    assert [(line["file"], line["frame"]) for line in found[1:3]] == [
        (str(other), 1),
        (str(clip), 0),
    ]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-movflags faststart"),
        ("a.mp4", "-movflags frag_keyframe"),
        ("a.mkv", ""),
        ("a.avi", ""),
        ("a.ts", ""),
        ("a.flv", ""),
    ],
)
def test_a_video_that_is_cut_short_is_run_and_is_a_failure(name, options, person, video, tmp_path):
    whole = tmp_path / name
    sound = ("-f", "lavfi", "-i", "sine=duration=3")
    ffmpeg(
        "-t",
        2,
        "-i",
        video,
        *sound,
        "-s",
        "192x144",
        "-c:v",
        "libx264",
        "-g",
        1,
        *options.split(),
        whole,
    )
    assert len(lines(npu("run", person, whole).stdout)) == 20
    cut = whole.with_stem("cut")
    cut.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2 | 1])
    done = npu("run", person, cut, status=1)
    assert "cut short" in done.stderr
    assert 0 < len(lines(done.stdout)) < 20


def test_a_camera_whose_latency_query_fails_is_live(person):
    script = f"""
import gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch("videotestsrc name=camera is-live=true num-buffers=5"
    " ! npuinfer model-file={person} ! npunms ! npuexport ! fakesink")
def refuse(_, probe):
    is_latency = probe.get_query().type == Gst.QueryType.LATENCY
    return Gst.PadProbeReturn.DROP if is_latency else Gst.PadProbeReturn.OK
pipeline.get_by_name("camera").srcpads[0].add_probe(Gst.PadProbeType.QUERY_UPSTREAM, refuse)
pipeline.set_state(Gst.State.PLAYING)
pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.EOS)
pipeline.set_state(Gst.State.NULL)
"""
    found = lines(call("/usr/bin/python3", "-c", script).stdout)
    assert (len(found), found[0].get("inferred")) == (5, False)
