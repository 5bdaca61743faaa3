"""Each family of cells against its own formulas in ONNX Runtime. The weights are random."""

import json
from functools import partial

import cv2
import numpy as np
import pytest

from command import compile_and_run, compile_model, lines, npu, refusal, save
from detectors import (
    HEIGHT,
    STRIDES,
    WIDTH,
    anchors_of,
    build_family,
    cells,
    flat,
    from_distances,
    nanodet_grid,
    scrfd_grid,
    ssd_grid,
    start,
    yolo26_grid,
    yolov3_grid,
    yolov5,
    yolov8,
    yunet_grid,
)
from judges import float_outputs, sqnr

FAMILIES = {
    "YOLO26": yolo26_grid,
    "NanoDet": nanodet_grid,
    "NanoDet-Plus": partial(nanodet_grid, centre=0, shift=0),
    "SCRFD with keypoints": scrfd_grid,
    "YuNet": yunet_grid,
    "SSD": ssd_grid,
    "YOLOv3": yolov3_grid,
}


def compile_and_detect(model, feed, folder, *options):
    summary, outputs = compile_and_run(model, feed, folder, "int16", "--std", 255, *options)
    assert summary["host_nodes"] == []
    done = npu("run", folder / "model.npu", folder / "sample.npz", "--iou", 1, "--score", 0.01)
    return summary, outputs, lines(done.stdout)[0]["detections"]


def assert_are_the_rows(found, corners, scores, points=None):
    corners = corners[0].clip(0, [WIDTH, HEIGHT] * 2)
    rows = np.c_[scores[0].argmax(1), 100 * scores[0].max(1), corners]
    if points is not None:
        rows = np.c_[rows, points[0].clip(0, [WIDTH, HEIGHT] * 5)]
    assert len(found) == (corners[:, 2:] > corners[:, :2]).all(1).sum() > 20
    for each in found:
        x, y, width, height = each["box"]
        places = [number for point in each.get("keypoints", []) for number in point[:2]]
        row = [each["class"], 100 * each["score"], x, y, x + width, y + height, *places]
        assert np.abs(rows - row).max(1).min() < 0.1


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_is_found_whole_and_its_recipe_reads_it_cut(name, tmp_path):
    model, feed = build_family(FAMILIES[name])
    wanted = float_outputs(model, feed)
    summary, outputs, found = compile_and_detect(model, feed, tmp_path)
    assert summary["head"] == name
    assert min(sqnr(wanted[key], outputs[key]) for key in wanted) > 50
    corners, scores, *points = wanted.values()
    if name == "SSD":
        scores[..., 0] = 0
    assert_are_the_rows(found, corners, scores, *points)

    (tmp_path / "head.json").write_text(json.dumps(summary["head_recipe"]))
    cut = build_family(FAMILIES[name], is_cut=True)[0]
    stated, _, found = compile_and_detect(cut, feed, tmp_path, "--head", tmp_path / "head.json")
    assert stated["head_recipe"] == summary["head_recipe"]
    assert_are_the_rows(found, corners, scores, *points)


def test_anchors_are_measured(tmp_path):
    summary = compile_and_detect(*build_family(ssd_grid), tmp_path)[0]
    assert summary["head_recipe"]["anchors"] == [anchors_of(each).tolist() for each in STRIDES]


def unknown_grid(g, x, stride):
    """No family has one convolution with the classes first, an objectness, and three bins."""
    both = g.conv(x, 8, 2 + 1 + 12)
    classes, presence, bins = g.Split(flat(g, both, 15), [2, 1, 12], axis=2, outputs=3)
    sides = g.MatMul(g.Softmax(g.Reshape(bins, [1, -1, 4, 3]), axis=3), np.arange(3.0))
    scores = g.Mul(g.Sigmoid(classes), g.Sigmoid(presence))
    return [both], [(from_distances(g, sides, stride, centre=0.25), scores)]


def test_a_json_file_adds_a_family(tmp_path):
    whole, feed = build_family(unknown_grid)
    cut = build_family(unknown_grid, is_cut=True)[0]
    assert compile_and_run(cut, feed, tmp_path, "int8", "--std", 255)[0]["head"] is None
    recipe = {"name": "<own>", "form": "cells", "branches": [["classes", "objectness", "boxes"]]}
    recipe |= {"bins": 3, "centre": 0.25, "iou": 0.5, "preprocessing": {"resize": "stretch"}}
    (tmp_path / "own.json").write_text("\ufeff" + json.dumps(recipe, indent=2), newline="\r\n")
    for model in (cut, whole):
        options = ("--head", tmp_path / "own.json")
        summary, _, found = compile_and_detect(model, feed, tmp_path, *options)
        assert (summary["head"], summary["iou"]) == ("<own>", 0.5)
        assert summary["preprocessing"]["resize"] == "stretch"
        assert_are_the_rows(found, *float_outputs(whole, feed).values())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "is no JSON"),
        ("[" * 10_000, "too deep"),
        ('{"bins": 1}', 'has no "form"'),
        ('{"form": "cells", "branches": [["boxes"]]}', '"branches"'),
        ('{"form": "matte", "ouput": 0}', 'The nearest is "output"'),
        ('{"form": "matte", "score": 50}', "from 0 to 1"),
        ('{"form": "cells", "branches": [["boxes", "classes"]], "bins": 9}', "does not fit"),
        ('{"form": "rows", "boxes": {"output": 7}, "scores": {}}', "npu inspect"),
    ],
    ids=range(8),
)
def test_a_bad_recipe_is_refused(text, words, tmp_path):
    source = save(build_family(yolo26_grid)[0], tmp_path)
    (tmp_path / "head.json").write_text(text)
    options = ("-o", tmp_path / "m.npu", "--head", tmp_path / "head.json")
    assert words in refusal("compile", source, *options)


def test_a_head_is_stated_by_name_or_left_out(tmp_path):
    source, binary = save(build_family(yolo26_grid, is_cut=True)[0], tmp_path), tmp_path / "m.npu"
    assert compile_model(source, binary, "--head", "yolo26")["head"] == "YOLO26"
    assert "one of: none, yolo26" in refusal("compile", source, "-o", binary, "--head", "yolo99")
    source = save(build_family(yolo26_grid)[0], tmp_path)
    assert compile_model(source, binary, "--head", "none", "--std", 255)["head_recipe"] is None


def test_an_end_to_end_export_is_not_suppressed(tmp_path):
    g, features = start()
    grids = [yolo26_grid(g, *each)[1][0] for each in zip(features, STRIDES, strict=True)]
    corners, scores = (g.Concat(*column, axis=1) for column in zip(*grids, strict=True))
    rows = g.Concat(
        corners, g.ReduceMax(scores, axes=[2]), g.Cast(g.ArgMax(scores, axis=2), to=1), axis=2
    )
    best = g.TopK(g.ReduceMax(scores, axes=[0, 2], keepdims=0), [10], outputs=2)[1]
    model = g.model(g.Gather(rows, best, axis=1))
    summary, _, found = compile_and_detect(model, g.feed, tmp_path)
    assert (summary["head"], summary["iou"]) == ("YOLO26", 1)
    [wanted] = float_outputs(model, g.feed).values()
    assert [each["score"] for each in found[:10]] == pytest.approx(wanted[0, :, 4], abs=1e-3)


def test_oriented_boxes_have_opencvs_corners(tmp_path):
    g, features = start()
    levels = []
    for x, stride in zip(features, STRIDES, strict=True):
        sides, scores = flat(g, g.conv(x, 8, 4, bias=1.0), 4), flat(g, g.conv(x, 8, 2, bias=-1), 2)
        angle = flat(g, g.conv(x, 8, 1), 1)
        near, far = g.Split(sides, axis=2, outputs=2)
        along, across = g.Split(g.Mul(g.Sub(far, near), 0.5), axis=2, outputs=2)
        cos, sin = g.Cos(angle), g.Sin(angle)
        turned = g.Concat(
            g.Sub(g.Mul(along, cos), g.Mul(across, sin)),
            g.Add(g.Mul(along, sin), g.Mul(across, cos)),
            axis=2,
        )
        box = g.Concat(g.Add(turned, cells(stride).T + 0.5), g.Add(near, far), axis=2)
        levels.append(g.Concat(g.Mul(box, float(stride)), g.Sigmoid(scores), angle, axis=2))
    model = g.model(g.Transpose(g.Concat(*levels, axis=1), perm=[0, 2, 1]))
    summary, _, found = compile_and_detect(model, g.feed, tmp_path)
    assert summary["head"] == "YOLO26 with oriented boxes"
    [rows] = (each[0].T for each in float_outputs(model, g.feed).values())
    wanted = np.array([cv2.boxPoints((row[:2], row[2:4], np.degrees(row[6]))) for row in rows])
    assert len(found) == len(rows)
    for each in found:
        polygon = np.array(each["polygon"])
        distances = np.linalg.norm(wanted[:, :, None] - polygon, axis=3)
        assert distances.min(2).max(1).min() < 0.1
        assert cv2.isContourConvex(polygon.astype(np.float32))
        assert each["box"][:2] == pytest.approx(polygon.min(0).clip(0), abs=0.02)

    # As labels, its own polygons have the full mAP.
    pixels = np.rint(255 * g.feed["x0"][0, ::-1]).astype(np.uint8)
    cv2.imwrite(str(tmp_path / "a.png"), pixels.transpose(1, 2, 0))
    found = lines(npu("run", tmp_path / "model.npu", tmp_path / "a.png", "--multi-label").stdout)
    with (tmp_path / "a.txt").open("w") as file:
        for each in found[0]["detections"]:
            print(each["class"], *np.divide(each["polygon"], [WIDTH, HEIGHT]).flat, file=file)
    command = ("eval", tmp_path / "model.npu", tmp_path / "a.png", "--annotations", tmp_path)
    assert json.loads(npu(*command, "--json").stdout)["oriented_map"] > 99


@pytest.mark.parametrize("build", [yolov8, yolov5], ids=["yolov8", "yolov5"])
def test_a_static_export_is_resized(build, tmp_path, monkeypatch):
    g, features = start()
    source = save(g.model(build(g, features)), tmp_path)
    assert "Give a height of 48" in refusal(
        "parse", source, "-o", tmp_path / "m.npug", "--input-shape", "1,3,40,80"
    )
    # The truth is the same network, exported at the other size.
    monkeypatch.setattr("detectors.HEIGHT", 48)
    monkeypatch.setattr("detectors.WIDTH", 32)
    g, features = start()
    [wanted] = float_outputs(g.model(build(g, features)), g.feed).values()
    options = ("--input-shape", "1,3,48,32", "--std", 255)
    [got] = compile_and_run(source, g.feed, tmp_path, "int16", *options)[1].values()
    assert sqnr(wanted, got) > 60
