"""YOLOv8n from its export to boxes on video."""

import json

import pytest

from command import compile_model, launch, lines, npu
from judges import agreement, float_people, open_session, video_frames


@pytest.fixture(scope="module")
def source(shared):
    return shared / "models/yolov8n.onnx"


@pytest.fixture(scope="module")
def binary(shared, source, tmp_path_factory):
    path = tmp_path_factory.mktemp("yolov8n") / "yolov8n.npu"
    compile_model(source, path, "--calib", shared / "data/calib")
    return path


def test_is_wholly_on_the_device_at_8_bits_with_its_own_labels(binary):
    summary = json.loads(npu("inspect", binary, "--json").stdout)
    assert summary["host_nodes"] == []
    assert {layer["precision"] for layer in summary["layers"]} == {"int8"}
    assert (len(summary["labels"]), summary["labels"][0], summary["labels"][79]) == (
        80,
        "person",
        "toothbrush",
    )


def test_agrees_with_float(binary, source, judge):
    assert judge(binary, source) >= 95


def test_gives_the_same_bytes_on_every_path(binary, shared, tmp_path):
    picture = min((shared / "data/val/images").iterdir())
    results = set()
    for isa in json.loads(npu("doctor", "--json").stdout)["instruction_sets"]:
        for threads in (1, 2):
            options = ("--threads", threads, "--score", 0.001, "--tensors", tmp_path)
            done = npu("run", binary, picture, *options, env={"NPU_ISA": isa})
            results.add((done.stdout, (tmp_path / f"{picture.stem}.npz").read_bytes()))
    assert len(results) == 1


@pytest.mark.full
def test_finds_the_people_of_a_whole_video(binary, source, video):
    done = launch(
        f"filesrc location={video} ! decodebin ! npuinfer model-file={binary}"
        " ! npunms ! npuoverlay ! npuexport ! fakesink"
    )
    found = [
        [box for box in line["detections"] if box["label"] == "person"]
        for line in lines(done.stdout)
    ]
    assert len(found) == 795
    session = open_session(source)
    figure = agreement(found, [float_people(session, frame) for frame in video_frames(video)])
    print(f"people: agreement {figure:.2f}")
    assert figure >= 90
