"""Heads are recognised by what they compute. These detectors have random weights."""

import numpy as np
import pytest

from command import compile_and_run, compile_model, lines, npu, refusal, save
from detectors import HEIGHT, WIDTH, start, yolov5, yolov8, yolov8_branches, yolox
from judges import float_outputs, sqnr


@pytest.mark.parametrize(
    ("head", "classes", "build"),
    [
        ("YOLOv8", 1, lambda g, x: yolov8(g, x, 1)),
        ("YOLOv8", 2, lambda g, x: yolov8(g, x, 2)),
        ("YOLOv8", 64, lambda g, x: yolov8(g, x, 64)),
        ("YOLOv5", 2, yolov5),
        ("YOLOX", 4, yolox),
        ("YOLOX", 4, lambda g, x: yolox(g, x, decoded=True)),
    ],
)
def test_the_decoder_stands_in_for_the_models_own_nodes(head, classes, build, tmp_path):
    g, features = start()
    output = build(g, features)
    model = g.model(output)
    summary, got = compile_and_run(model, g.feed, tmp_path, "int16", "--std", 255)
    assert (summary["head"], len(summary["labels"]), summary["host_nodes"]) == (head, classes, [])
    assert summary["iou"] == (0.7 if head == "YOLOv8" else 0.45)
    wanted = float_outputs(model, g.feed)[output]
    for part in np.split(np.arange(5), [4]):
        axis = 1 if head == "YOLOv8" else 2
        assert sqnr(wanted.take(part, axis), got[output].take(part, axis)) > 60


def test_a_tail_that_computes_something_else_is_no_head(tmp_path):
    g, features = start()
    summary, _ = compile_and_run(g.model(yolov8(g, features, centre=0.0)), g.feed, tmp_path, "int8")
    assert summary["head"] is None
    assert "--tensors" in refusal("run", tmp_path / "model.npu", tmp_path / "sample.npz")


def detections(model, feed, folder, precision):
    compile_and_run(model, feed, folder, precision)
    found = lines(npu("run", folder / "model.npu", folder / "sample.npz", "--iou", 1).stdout)[0]
    assert (found["width"], found["height"]) == (WIDTH, HEIGHT)
    return found["detections"]


def test_whole_cut_and_float_models_give_the_same_boxes(tmp_path):
    g, features = start()
    whole = g.model(yolov8(g, features, 64))
    g, features = start()
    cut = g.model(*(name for pair in yolov8_branches(g, features, 64) for name in pair))
    wanted = detections(whole, g.feed, tmp_path, "float")[0]
    assert wanted["score"] == pytest.approx(
        next(iter(float_outputs(whole, g.feed).values()))[:, 4:].max(), abs=1e-5
    )
    for model in (whole, cut):
        got = detections(model, g.feed, tmp_path, "int16")[0]
        assert got["class"] == wanted["class"]
        assert [got["score"], *got["box"]] == pytest.approx(
            [wanted["score"], *wanted["box"]], abs=0.02
        )


def test_a_cell_gives_its_best_class_unless_all_are_asked_for(tmp_path):
    g, features = start()
    model = g.model(yolov8(g, features))
    [scores] = (each[0, 4:] for each in float_outputs(model, g.feed).values())
    best = [box["score"] for box in detections(model, g.feed, tmp_path, "float")]
    assert best == pytest.approx(
        sorted(each for each in scores.max(0) if each > 0.25)[::-1], abs=1e-5
    )
    command = ("run", tmp_path / "model.npu", tmp_path / "sample.npz", "--iou", 1, "--multi-label")
    assert len(lines(npu(*command).stdout)[0]["detections"]) == (scores > 0.25).sum() > len(best)


def test_labels_come_from_the_metadata_or_a_file(tmp_path):
    g, features = start()
    path = save(g.model(yolov8(g, features, 2), names="{0: 'cat', 1: \"<dog's>\"}"), tmp_path)
    assert compile_model(path, tmp_path / "m.npu")["labels"] == ["cat", "<dog's>"]
    labels = tmp_path / "labels.txt"
    labels.write_bytes("\ufeffchat\r\n\r\nchien & é\r\n".encode())
    assert compile_model(path, tmp_path / "m.npu", "--labels", labels)["labels"] == [
        "chat",
        "chien & é",
    ]
    labels.write_text("a\nb\nc\nd")
    assert "has 2 classes" in refusal("compile", path, "-o", tmp_path / "m.npu", "--labels", labels)


def test_a_classifier_names_the_whole_picture(tmp_path):
    g, features = start()
    output = g.Gemm(g.Flatten(g.GlobalAveragePool(features[1])), g.normal(8, 5, deviation=9))
    model = g.model(output)
    odds = np.exp(float_outputs(model, g.feed)[output][0])
    best = detections(model, g.feed, tmp_path, "int16")[0]
    assert (best["class"], best["box"]) == (odds.argmax(), [0, 0, WIDTH, HEIGHT])
    assert best["score"] == pytest.approx(odds.max() / odds.sum(), abs=0.01)
