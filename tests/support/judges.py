"""Outside truth: ONNX Runtime, OpenCV and pycocotools."""

import contextlib
import copy
import io
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def open_session(model):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    source = str(model) if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options)


def float_outputs(model, feed):
    session = open_session(model)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def sqnr(wanted, got):
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    signal = np.sum(wanted.astype(float) ** 2)
    noise = np.sum((got.astype(float) - wanted) ** 2)
    return np.inf if noise == 0 else 10 * np.log10(max(signal, 1e-300) / noise)


def worst_sqnr(wanted, got):
    assert got.keys() == wanted.keys()
    return min(sqnr(wanted[name], got[name]) for name in wanted)


def assert_same(wanted, got, tolerance=1e-3):
    assert got.keys() == wanted.keys()
    for name, array in wanted.items():
        assert got[name].shape == array.shape
        if array.dtype.kind == "f":
            assert got[name].dtype == array.dtype
            scale = np.abs(array[np.isfinite(array)]).max(initial=0)
            np.testing.assert_allclose(got[name], array, tolerance, 1e-7 + 0.01 * tolerance * scale)
        else:
            assert got[name].dtype == array.dtype or array.dtype == object
            assert got[name].tolist() == array.tolist()


def letterboxed(bgr, side):
    """The input of a square YOLOv8, its scale, and the picture's corner in it."""
    scale = side / max(bgr.shape[:2])
    resized = cv2.resize(bgr, None, fx=scale, fy=scale)
    top, left = ((side - size) // 2 for size in resized.shape[:2])
    canvas = np.full((side, side, 3), 114, np.uint8)
    canvas[top : top + resized.shape[0], left : left + resized.shape[1]] = resized
    return cv2.dnn.blobFromImage(canvas, 1 / 255, swapRB=True), scale, np.array([left, top])


def float_objects(session, bgr, classes=slice(None)):
    """The boxes that a float YOLOv8 is sure enough of, each with the best of these classes."""
    blob, scale, corner = letterboxed(bgr, 640)
    cells = session.run(None, {"images": blob})[0][0].T
    cells = cells[cells[:, 4:][:, classes].max(axis=1) > 0.25]
    scores, kinds = cells[:, 4:][:, classes].max(axis=1), cells[:, 4:][:, classes].argmax(axis=1)
    boxes = np.hstack([cells[:, :2] - cells[:, 2:4] / 2, cells[:, 2:4]]).astype(float)
    objects = []
    for index in cv2.dnn.NMSBoxesBatched(boxes, scores, kinds, 0.25, 0.7):
        ends = (boxes[index, :2], boxes[index, :2] + boxes[index, 2:])
        low, high = (np.clip((end - corner) / scale, 0, bgr.shape[1::-1]) for end in ends)
        objects.append({"class": int(kinds[index]), "box": [*low, *(high - low)]})
    return objects


def float_people(session, bgr):
    return float_objects(session, bgr, slice(1))


def video_frames(path):
    video = cv2.VideoCapture(str(path))
    while (frame := video.read()[1]) is not None:
        yield frame


def coco_precisions(dataset, results, kind="bbox"):
    """mAP and mAP50, in points."""
    with contextlib.redirect_stdout(io.StringIO()):
        known = COCO()
        known.dataset = {"info": {}, **copy.deepcopy(dataset)}
        known.createIndex()
        evaluation = COCOeval(known, known.loadRes(results), kind)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return tuple(100 * evaluation.stats[:2])


def agreement(found, truth):
    """COCO's mAP, in points. Both are lists of detections by picture."""

    def flat(pictures):
        boxes = [(image, box) for image, each in enumerate(pictures) for box in each]
        return [
            {"id": number, "image_id": image, "category_id": box["class"], "bbox": box["box"]}
            | {"area": box["box"][2] * box["box"][3], "iscrowd": 0, "score": box.get("score", 1)}
            for number, (image, box) in enumerate(boxes, 1)
        ]

    dataset = {
        "images": [{"id": image} for image in range(len(truth))],
        "categories": [{"id": i} for i in sorted({b["category_id"] for b in flat(truth)})],
        "annotations": flat(truth),
    }
    return coco_precisions(dataset, flat(found))[0]
