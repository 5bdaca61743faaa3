"""`npu eval` against pycocotools."""

import json
from pathlib import Path

import numpy as np
import pytest

from command import ROOT, compile_model, lines, npu, refusal, save
from detectors import start, yolov8
from judges import coco_precisions


@pytest.fixture(scope="module")
def found(person, frames):
    return lines(npu("run", person, frames, "--score", 0.001).stdout)


@pytest.fixture(scope="module")
def dataset(found):
    """True boxes near the likely ones, of which some are crowds, and a category of another kind."""
    random = np.random.default_rng(0)
    annotations = []
    for image, line in enumerate(found):
        for box in (each["box"] for each in line["detections"] if each["score"] > 0.2):
            moved = (box + random.normal(0, 2, 4)).clip(1).tolist()
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image + 50,
                    "category_id": 7,
                    "bbox": moved,
                    "area": moved[2] * moved[3],
                    "iscrowd": int(random.random() < 0.1),
                }
            )
    return {
        "images": [
            {"id": i + 50, "file_name": "val/" + Path(line["file"]).name}
            for i, line in enumerate(found)
        ][::-1],
        "categories": [{"id": 3, "name": "cat"}, {"id": 7, "name": "Person"}],
        "annotations": annotations,
    }


def by_pycocotools(found, dataset):
    results = [
        {"image_id": image + 50, "category_id": 7, "bbox": box["box"], "score": box["score"]}
        for image, line in enumerate(found)
        for box in line["detections"]
    ]
    return coco_precisions(dataset, results)


def evaluate(model, images, annotations):
    figures = json.loads(npu("eval", model, images, "--annotations", annotations, "--json").stdout)
    return figures["map"], figures["map50"]


def test_coco_json(person, frames, found, dataset, tmp_path):
    path = tmp_path / "instances.json"
    path.write_text("\ufeff" + json.dumps(dataset))
    wanted = by_pycocotools(found, dataset)
    assert 20 < wanted[0] < 90
    assert evaluate(person, frames, path) == pytest.approx(wanted, abs=0.05)
    assert evaluate(ROOT / "pipelines/models/person.onnx", frames, path) == pytest.approx(
        wanted, abs=4
    )


def test_yolo_labels_with_outlines_and_an_empty_picture(person, frames, found, dataset, tmp_path):
    kept = [each | {"iscrowd": 0} for each in dataset["annotations"] if each["image_id"] != 50]
    for each in kept:
        line = found[each["image_id"] - 50]
        x, y, w, h = np.divide(each["bbox"], [line["width"], line["height"]] * 2)
        numbers = (x + w / 2, y + h / 2, w, h) if each["id"] % 2 else (x, y, x + w, y, x, y + h)
        with (tmp_path / Path(line["file"]).with_suffix(".txt").name).open("a") as file:
            file.write(f"0 {' '.join(map(str, numbers))}\r\n\r\n")
    wanted = by_pycocotools(found, dataset | {"annotations": kept})
    assert evaluate(person, frames, tmp_path) == pytest.approx(wanted, abs=0.05)


@pytest.mark.parametrize("points", [(17, 3), (4, 3), (17, 2), (5, 2)])
def test_pose_labels_are_boxes_and_no_outlines(points, person, frames, found, tmp_path):
    random = np.random.default_rng(0)
    for line in found:
        rows = []
        for box in (each["box"] for each in line["detections"] if each["score"] > 0.5):
            x, y, w, h = np.divide(box, [line["width"], line["height"]] * 2)
            keypoints = random.uniform([x, y, 1], [x + w, y + h, 1], (points[0], 3))[:, : points[1]]
            rows.append(" ".join(map(str, [0, x + w / 2, y + h / 2, w, h, *keypoints.flat])))
        (tmp_path / Path(line["file"]).with_suffix(".txt").name).write_text("\n".join(rows))
    assert evaluate(person, frames, tmp_path)[0] > 99


def test_a_name_that_differs_leaves_the_other_classes_matched(pictures, tmp_path):
    g, features = start()
    source = save(g.model(yolov8(g, features), names="['cat', 'dog', 'sofa']"), tmp_path)
    compile_model(source, tmp_path / "m.npu", "--precision", "float")
    found = lines(npu("run", tmp_path / "m.npu", pictures, "--multi-label").stdout)
    dataset = {
        "images": [{"id": i, "file_name": line["file"]} for i, line in enumerate(found)],
        "annotations": [
            {"image_id": i, "category_id": 2 - box["class"], "bbox": box["box"]}
            for i, line in enumerate(found)
            for box in line["detections"]
        ],
    }
    assert {each["category_id"] for each in dataset["annotations"]} == {0, 1, 2}

    def annotations(*names):
        categories = [{"id": i, "name": name} for i, name in enumerate(names)]
        (tmp_path / "a.json").write_text(json.dumps(dataset | {"categories": categories}))
        return tmp_path / "a.json"

    wanted = evaluate(source, pictures, annotations("sofa", "dog", "cat"))
    assert evaluate(source, pictures, annotations("couch", "dog", "cat")) == wanted
    assert wanted[0] > 90
    unclear = annotations("couch", "hound", "cat")
    assert '"dog" is no category' in refusal("eval", source, pictures, "--annotations", unclear)


def test_annotations_that_do_not_fit(person, frames, dataset, tmp_path):
    command = ("eval", person, frames, "--annotations")
    others = [{"id": 1, "name": "cat"}, {"id": 7, "name": "dog"}]
    for text, words in (
        ("[1, 2", "not a COCO file"),
        (json.dumps({"images": []}), "not a COCO file"),
        (json.dumps(dataset | {"images": []}), "none of the pictures"),
        (json.dumps(dataset | {"categories": others}), "--labels"),
        (json.dumps(dataset | {"annotations": []}), "no box"),
    ):
        (tmp_path / "a.json").write_text(text)
        assert words in refusal(*command, tmp_path / "a.json")
    assert "none of the pictures" in refusal(*command, tmp_path)
    for text, words in (("0 10 20 30 40", "fractions"), ("5 0.5 0.5 0.1 0.1", "class 5")):
        (tmp_path / "00.txt").write_text(text)
        assert words in refusal(*command, tmp_path)
