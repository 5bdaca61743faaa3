"""Heads are recognised by what they compute. These detectors have random weights."""

import numpy as np
import pytest

from command import compile_and_run, compile_model, lines, npu, refusal, save
from graphs import Graph
from judges import float_outputs, sqnr

HEIGHT, WIDTH, STRIDES = 32, 48, (8, 16)


def start():
    g = Graph()
    x = g.input(value=g.random.integers(0, 256, (1, 3, HEIGHT, WIDTH)).astype(np.float32) / 255)
    fine = g.silu(g.conv(g.Sub(x, 0.5), 3, 8, 8, strides=[8, 8], pads=[0] * 4))
    return g, [fine, g.silu(g.conv(fine, 8, 8, 3, strides=[2, 2]))]


def cells(stride):
    """Their columns and rows, as 2 × count."""
    return np.indices((HEIGHT // stride, WIDTH // stride), dtype=np.float32)[::-1].reshape(2, -1)


def yolov8_branches(g, features, classes):
    return [(g.conv(x, 8, classes, bias=-1.0), g.conv(x, 8, 64, bias=1.0)) for x in features]


def yolov8(g, features, classes=3, centre=0.5):
    levels = []
    for (scores, boxes), stride in zip(yolov8_branches(g, features, classes), STRIDES, strict=True):
        bins = g.Softmax(g.Transpose(g.Reshape(boxes, [1, 4, 16, -1]), perm=[0, 2, 1, 3]), axis=1)
        sides = g.Conv(bins, np.arange(16.0).reshape(1, 16, 1, 1))
        near, far = g.Split(g.Reshape(sides, [1, 4, -1]), axis=1, outputs=2)
        middle = g.Add(g.Mul(g.Sub(far, near), 0.5), cells(stride) + centre)
        box = g.Mul(g.Concat(middle, g.Add(near, far), axis=1), float(stride))
        levels.append(g.Concat(box, g.Sigmoid(g.Reshape(scores, [1, classes, -1])), axis=1))
    return g.Concat(*levels, axis=2)


def yolov5(g, features):
    levels = []
    for x, stride in zip(features, STRIDES, strict=True):
        rows = g.Transpose(g.Reshape(g.conv(x, 8, 2 * 7), [1, 2, 7, -1]), perm=[0, 1, 3, 2])
        place, size, scores = g.Split(g.Sigmoid(rows), [2, 2, 3], axis=3, outputs=3)
        place = g.Mul(g.Add(g.Mul(place, 2.0), cells(stride).T - 0.5), float(stride))
        size = g.Mul(g.Pow(g.Mul(size, 2.0), 2.0), np.array([[[1.0, 2]], [[3, 1.5]]]) * stride)
        levels.append(g.Reshape(g.Concat(place, size, scores, axis=3), [1, -1, 7]))
    return g.Concat(*levels, axis=1)


def yolox(g, features, decoded=False):
    levels = []
    for x, stride in zip(features, STRIDES, strict=True):
        scores, box, presence = (g.Reshape(g.conv(x, 8, n), [1, n, -1]) for n in (4, 4, 1))
        if decoded:
            place, size = g.Split(box, axis=1, outputs=2)
            box = g.Mul(g.Concat(g.Add(place, cells(stride)), g.Exp(size), axis=1), float(stride))
        levels.append(g.Concat(box, g.Sigmoid(presence), g.Sigmoid(scores), axis=1))
    return g.Transpose(g.Concat(*levels, axis=2), perm=[0, 2, 1])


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


def ready_boxes(unit):
    g, features = start()
    scores, best = g.TopK(g.Reshape(g.Sigmoid(g.conv(features[0], 8, 1)), [-1]), [3], outputs=2)
    corners = np.vstack([cells(8), cells(8) + 1]).T * unit
    return g, g.model(g.Gather(corners, best), g.Mod(best, 2), scores)


def test_ready_boxes_are_passed_on(tmp_path):
    g, model = ready_boxes(unit=8)
    corners, classes, _ = float_outputs(model, g.feed).values()
    found = detections(model, g.feed, tmp_path, "int16")
    assert [box["class"] for box in found] == classes.tolist()
    assert [box["box"] for box in found] == [[*row[:2], 8, 8] for row in corners]


def test_boxes_that_are_not_in_pixels_are_not_taken_for_them(tmp_path):
    g, model = ready_boxes(unit=1 / 6)
    assert compile_and_run(model, g.feed, tmp_path, "int16")[0]["head"] is None
