"""YOLOv8n from its export to boxes on video."""

import itertools
import json

import cv2
import pytest

from command import compile_model, launch, lines, npu
from judges import agreement, float_people, open_session, video_frames


@pytest.fixture(scope="module")
def source(shared):
    return shared / "models/yolov8n.onnx"


@pytest.fixture(scope="module")
def binary(yolov8n):
    return yolov8n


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
    assert judge.agreement(binary, source) >= 93


@pytest.mark.full
def test_loses_next_to_nothing(binary, source, judge):
    """On so few pictures, the last bits of a processor's floats move both figures."""
    assert judge.agreement(binary, source) >= 96.5
    assert judge.map(binary) >= judge.map(source) - 0.5


def test_eval_is_pycocotools(binary, source, judge, shared):
    data = (shared / "data/val/images", "--annotations", shared / "data/val/instances.json")
    for model in (binary, source):
        figure = json.loads(npu("eval", model, *data, "--json").stdout)["map"]
        print(f"{model.name}: npu eval gives {figure:.2f}")
        assert figure == pytest.approx(judge.map(model), abs=0.05)


@pytest.mark.full
def test_the_default_is_int8_and_so_is_the_way_through_qdq(binary, source, judge, shared, tmp_path):
    qdq = tmp_path / "qdq.onnx"
    npu("quantize", source, "-o", qdq, "--calib", shared / "data/calib", "--precision", "int8")
    assert judge.agreement(qdq, source) >= 96
    compile_model(qdq, tmp_path / "again.npu")
    assert judge.boxes(tmp_path / "again.npu").read_text() == judge.boxes(binary).read_text()


@pytest.mark.full
def test_sixteen_bits_are_all_but_float(source, judge, shared, tmp_path):
    compile_model(
        source, tmp_path / "int16.npu", "--calib", shared / "data/calib", "--precision", "int16"
    )
    assert judge.agreement(tmp_path / "int16.npu", source) >= 99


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


@pytest.mark.full
@pytest.mark.parametrize("kind", ["empty", "dark", "one"])
def test_poor_samples_do_not_spoil_it(kind, source, judge, shared, tmp_path):
    road = shared / "data/video/car-detection.mp4"
    photographs = [cv2.imread(str(path)) for path in sorted((shared / "data/calib").iterdir())[:8]]
    samples = {
        "empty": list(itertools.islice(video_frames(road), 12)),
        "dark": [picture // 12 for picture in photographs],
        "one": photographs[:1],
    }[kind]
    for index, picture in enumerate(samples):
        cv2.imwrite(str(tmp_path / f"{index:02}.png"), picture)
    binary = tmp_path / f"{kind}.npu"
    assert compile_model(source, binary, "--calib", tmp_path)["verdict"] == "thin"
    assert judge.agreement(binary, source) >= 94.6, "synthetic ranges alone reach that"
    count = sum(
        len(line["detections"]) for line in lines(npu("run", binary, road, "--multi-label").stdout)
    )
    print(f"{kind}: {count} boxes on the road, where the float model has 189")
    assert count == pytest.approx(189, rel=0.05)
