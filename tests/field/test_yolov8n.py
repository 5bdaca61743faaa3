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


def test_the_simulator_gives_the_same_boxes_and_uses_its_array(binary, few_pictures):
    command = ("run", binary, few_pictures, "--score", 0.001)
    assert npu(*command, "--device", "sim").stdout == npu(*command).stdout
    assert json.loads(npu("profile", binary, "--json").stdout)["utilization"] >= 0.3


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


def test_gives_the_same_bytes_on_every_path(binary, shared, tmp_path):
    picture = min((shared / "data/val/images").iterdir())
    results = set()
    for isa in json.loads(npu("doctor", "--json").stdout)["instruction_sets"]:
        for threads in (1, 2):
            options = ("--threads", threads, "--score", 0.001, "--tensors", tmp_path)
            done = npu("run", binary, picture, *options, env={"NPU_ISA": isa})
            results.add((done.stdout, (tmp_path / f"{picture.stem}.npz").read_bytes()))
    assert len(results) == 1


@pytest.mark.parametrize("score", [0.001, 0.25, 0.9])
def test_lazy_boxes_are_those_of_whole_tensors(score, binary, few_pictures, tmp_path):
    command = ("run", binary, few_pictures, "--score", score)
    assert npu(*command).stdout == npu(*command, "--tensors", tmp_path).stdout


def test_each_branch_of_a_tee_gets_its_boxes(binary, video, tmp_path):
    start = f"filesrc location={video} ! decodebin ! identity eos-after=4 !"
    start += f" npuinfer model-file={binary} !"

    def branch(score, name):
        return (
            f" queue ! npunms class-confidence-threshold={score} !"
            f" npuexport location={tmp_path / name} ! fakesink"
        )

    launch(start + branch(0.01, "alone"))
    launch(f"{start} tee name=t ! {branch(0.6, 'high')} t. ! {branch(0.01, 'low')}")
    # After its end, identity may let a stray frame through.
    high, low, alone = (
        lines((tmp_path / name).read_text())[:3] for name in ("high", "low", "alone")
    )
    assert low == alone
    assert 0 < len(high[0]["detections"]) < len(low[0]["detections"])


def test_bench_gives_each_layer_its_share_of_the_peak(binary):
    report = json.loads(npu("bench", binary, "--layers", "--frames", 3, "--json").stdout)
    summary = json.loads(npu("inspect", binary, "--json").stdout)
    assert len(report["layers"]) == len(summary["layers"])
    assert summary["macs"] / 2 < sum(layer["macs"] for layer in report["layers"]) <= summary["macs"]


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


@pytest.mark.parametrize(
    "kind", ["empty", *(pytest.param(kind, marks=pytest.mark.full) for kind in ("dark", "one"))]
)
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
