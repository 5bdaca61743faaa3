"""gstnpu.from_buffer, in a real pipeline with a second stage, against what npuexport writes."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import gstnpu

import tasks
from command import call, compile_model, lines, save

# PyGObject belongs to the system's Python.
APPLICATION = """
import json, sys
import gi, gstnpu
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch(sys.argv[1] + " ! appsink name=out")
pipeline.set_state(Gst.State.PLAYING)
while sample := pipeline.get_by_name("out").emit("try-pull-sample", 60 * Gst.SECOND):
    found = gstnpu.from_buffer(sample.get_buffer())
pipeline.set_state(Gst.State.NULL)
print(json.dumps([
    [each.label, each.track, each.box, each.embedding.tolist(), each.attributes[0].label]
    for each in found
]))
"""


def test_an_application_reads_whole_detections(person, frames, tmp_path):
    (tmp_path / "labels.txt").write_text("tall")
    g, x = tasks.start([[1, 0, 0]], 1)
    classifier = g.model(g.Sigmoid(g.Flatten(g.GlobalAveragePool(x))))
    stages = ""
    for name, model in (("embedding", tasks.embedding()), ("classifier", classifier)):
        binary = tmp_path / f"{name}.npu"
        options = ("--std", 255, "--precision", "float", "--labels", tmp_path / "labels.txt")
        compile_model(save(model, tmp_path), binary, *options, "--head", name)
        stages += f" ! npuinfer model-file={binary} input=boxes ! npunms"
    pipeline = (
        f"filesrc location={frames / '03.png'} ! pngdec ! npuinfer model-file={person} ! npunms"
        f" ! nputrack min-hits=1{stages} ! npuexport location={tmp_path / 'lines'}"
    )
    path = f"{os.environ['PYTHONPATH']}:{Path(np.__file__).parents[1]}"
    done = call("/usr/bin/python3", "-Bc", APPLICATION, pipeline, env={"PYTHONPATH": path})
    wanted = lines((tmp_path / "lines").read_text())[0]["detections"]
    assert len(wanted) > 2
    for (label, track, box, embedding, attribute), each in zip(
        json.loads(done.stdout), wanted, strict=True
    ):
        assert (label, track, attribute) == ("person", each["track"], "tall")
        assert [*box, *embedding] == pytest.approx(each["box"] + each["embedding"], abs=0.011)


def test_an_application_reads_events_and_zones(person, frames):
    application = APPLICATION[: APPLICATION.index("pipeline.set_state(Gst.State.NULL)")].replace(
        "get_buffer())",
        "get_buffer())\n    events = gstnpu.events_from_buffer(sample.get_buffer())",
    )
    application += """pipeline.set_state(Gst.State.NULL)
print(json.dumps([found[0].zones, [vars(each) for each in events if each.track == 1]]))"""
    pipeline = (
        f"filesrc location={frames / '03.png'} ! pngdec ! npuinfer model-file={person} ! npunms"
        " ! nputrack min-hits=1 ! npuevents zones=all=0,0,1,0,1,1,0,1"
    )
    path = f"{os.environ['PYTHONPATH']}:{Path(np.__file__).parents[1]}"
    done = call("/usr/bin/python3", "-Bc", application, pipeline, env={"PYTHONPATH": path})
    common = {"track": 1, "label": "person", "direction": None, "seconds": None}
    assert json.loads(done.stdout) == [
        ["all"],
        [{"type": "appear", "name": None, **common}, {"type": "enter", "name": "all", **common}],
    ]


def test_anything_else_is_refused():
    with pytest.raises(gstnpu.Error, match=r"Give a Gst\.Buffer"):
        gstnpu.from_buffer(b"pixels")
