"""npuinfer with an ONNX model."""

import os
import re
import shutil

import onnx
import pytest

import tasks
from command import call, compile_model, lines, npu, save
from detectors import write_yolov8
from judges import agreement
from services import Service

MOVING = "videotestsrc pattern=smpte horizontal-speed=1 ! video/x-raw,width=192,height=128"


@pytest.fixture
def model(tmp_path):
    return write_yolov8(tmp_path / "model.onnx")


def pipeline(model, log, frames, options=(), source=MOVING):
    first, rest = source.split(" ", 1)
    infer = ["npuinfer", f"model-file={model}", *options]
    export = f"! npunms ! npuexport location={log} append=false ! fakesink"
    words = [first, f"num-buffers={frames}", *rest.split(), "!", *infer, *export.split()]
    return ["gst-launch-1.0", "-m", *words]


def play(model, frames, *options, status=0, env=None):
    """The stages that the bus has told of, the boxes by frame, and all that was said."""
    log = model.with_name("log.jsonl")
    done = call(*pipeline(model, log, frames, options), status=status, env=env)
    stages = re.findall(r"npu-model, stage=\(string\)(\w+)", done.stdout)
    found = [line["detections"] for line in lines(log.read_text())] if log.exists() else []
    return stages, found, done.stdout + done.stderr


def test_it_answers_in_float_at_once_and_starts_in_integers_the_next_time(model, cache, tmp_path):
    compile_model(model, tmp_path / "float.npu", "--precision", "float")
    _, truth, _ = play(tmp_path / "float.npu", 150)
    stages, found, _ = play(model, 150)
    assert stages[:2] == ["gathering", "compiling"]
    assert found[:96] == truth[:96]
    [cached] = cache.iterdir()
    assert "samples kept out" in npu("inspect", cached).stdout

    stages, found, _ = play(model, 90)
    assert stages == ["integer"]
    assert found == play(cached.rename(tmp_path / "cached.npu"), 90)[1] != truth[:90]
    assert agreement(found, truth[:90]) > 85


def test_the_cache_goes_by_content_and_options(model, cache, tmp_path):
    labels = tmp_path / "my labels.txt"
    labels.write_text("a\nb\nc\n")
    options = f"compile-options=--labels '{labels}'"
    play(model, 100, options)
    assert play(shutil.copy(model, tmp_path / "copy.onnx"), 1, options)[0] == ["integer"]
    assert play(model, 1)[0] == ["gathering"]
    labels.write_text("x\ny\nz\n")
    assert play(model, 1, options)[0] == ["gathering"]
    labels.write_text("a\nb\nc\n")
    [cached] = cache.iterdir()
    whole = cached.read_bytes()
    cached.write_bytes(whole[:-9])
    assert play(model, 1, options)[0] == ["gathering"]
    cached.write_bytes(whole)
    assert play(write_yolov8(model, 1), 1, options)[0] == ["gathering"]


def test_the_cache_goes_by_external_weights(model):
    options = {"save_as_external_data": True, "size_threshold": 1000, "location": "weights"}
    onnx.save(onnx.load(model), model, **options)
    play(model, 100)
    assert play(model, 1)[0] == ["integer"]
    weights = model.with_name("weights")
    weights.write_bytes(bytes(4) + weights.read_bytes()[4:])
    assert play(model, 1)[0] == ["gathering"]


def test_the_cache_drops_what_was_used_longest_ago(model, cache):
    cache.mkdir()
    names = ["0" * 64 + ".npu", "1" * 64 + ".npu", "mine.npu"]
    for age, name in zip((2, 3, 1), names, strict=True):
        with (cache / name).open("wb") as file:
            file.truncate(300 << 20)
        os.utime(cache / name, (age, age))
    play(model, 100)
    assert [(cache / name).exists() for name in names] == [False, True, True]


def test_two_processes_share_a_cache(model, cache, tmp_path):
    with (
        Service(*pipeline(model, tmp_path / "a", 100)) as first,
        Service(*pipeline(model, tmp_path / "b", 100)) as second,
    ):
        assert (first.process.wait(60), second.process.wait(60)) == (0, 0)
    assert len(list(cache.iterdir())) == 1
    assert play(model, 1)[0] == ["integer"]


def test_a_live_source_loses_no_frame_and_needs_no_cache(model, tmp_path):
    source = MOVING.replace("smpte", "smpte is-live=true") + ",framerate=100/1"
    words = pipeline(model, tmp_path / "log", -1, source=source)
    with Service(*words, env={"XDG_CACHE_HOME": str(model)}) as camera:
        camera.wait_for("is not cached")
        camera.wait_for("stage=(string)integer")
    times = [line["pts"] for line in lines((tmp_path / "log").read_text())]
    assert times == [times[0] + 10_000_000 * i for i in range(len(times))]


def test_it_calibrates_again_when_it_no_longer_agrees_with_float(model, cache, tmp_path):
    """A binary of other weights stands in for one whose ranges no longer fit."""
    play(model, 100)
    [cached] = cache.iterdir()
    compile_model(write_yolov8(tmp_path / "other.onnx", 1), cached, "--force")
    wrong = cached.read_bytes()
    source = MOVING.replace("smpte", "smpte is-live=true") + ",framerate=100/1"
    with Service(*pipeline(model, tmp_path / "log", -1, source=source)) as camera:
        for text in ("(string)integer", "has outgrown", "(string)gathering", "(string)integer"):
            camera.wait_for(text)
    assert cached.read_bytes() != wrong


def test_a_model_whose_preprocessing_nothing_tells_asks_for_it(tmp_path):
    source = save(tasks.depth(), tmp_path)
    assert "--mean, --std and --color" in play(source, 5, status=1)[2]
    assert play(source, 5, "compile-options=--std 255")[0] == ["gathering"]


@pytest.mark.parametrize(
    ("options", "words"),
    [("--colour rgb", "npu compile --help"), ("-o x.npu", "Leave them out"), ("'a", "not closed")],
)
def test_bad_options_are_refused(options, words, model):
    assert words in play(model, 1, f"compile-options={options}", status=(1, 255))[2]


def test_without_the_compiler_it_says_what_to_install(model):
    said = play(model, 1, status=(1, 255), env={"NPU_COMPILER": "/none"})[2]
    assert "Install the package libgst-npu-compiler1" in said
