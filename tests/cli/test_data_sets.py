"""Ultralytics' data.yaml, and the mAP of masks and keypoints."""

import json
import shutil

import numpy as np
import pytest
from pycocotools import mask as coco

from command import compile_model, lines, npu, refusal, save
from detectors import start, yolov8, yolov8_with_keypoints, yolov8_with_masks
from judges import coco_precisions


@pytest.mark.parametrize(
    "text",
    [
        "path: .\ntrain: train/images\nval: valid/images\nnames:\n  0: no\n  1: 'é: #1'\n",
        "\ufefftrain: ../train/images\r\nval: ../valid/images\r\nnc: 2\r\nnames: [no, 'é: #1']\r\n",
        "path: D:\\sets\\own\ntrain: [train\\images]\nval: valid/images # 1\nnames: [no, 'é: #1']",
    ],
    ids=["ultralytics", "roboflow", "windows"],
)
def test_a_data_set_gives_names_samples_and_labels(text, pictures, tmp_path):
    data = tmp_path / "set/data.yaml"
    for split in ("train", "valid"):
        shutil.copytree(pictures, data.parent / split / "images")
    data.write_text(text)
    g, features = start()
    source, binary = save(g.model(yolov8(g, features, 2)), tmp_path), tmp_path / "m.npu"
    assert compile_model(source, binary, "--labels", data)["labels"] == ["no", "é: #1"]
    summary = compile_model(source, binary, "--calib", data, "--std", 255, "--precision", "int16")
    assert (summary["labels"], summary["accuracy"]["samples"]) == (["no", "é: #1"], 2)

    (data.parent / "valid/labels").mkdir()
    for index, line in enumerate(lines(npu("run", binary, pictures, "--multi-label").stdout)):
        with (data.parent / f"valid/labels/{index}.txt").open("w") as file:
            for each in line["detections"]:
                x, y, w, h = np.divide(each["box"], [line["width"], line["height"]] * 2)
                print(each["class"], x + w / 2, y + h / 2, w, h, file=file)
    assert json.loads(npu("eval", binary, data, "--json").stdout)["map"] > 99


@pytest.mark.parametrize(
    ("text", "option", "words"),
    [
        ("names: [a, b", "--labels", "cannot be read"),
        ("names: [a]", "--labels", "has 1 names"),
        ("names: [a, b]", "--calib", "has no `train`"),
        ("train: nowhere", "--calib", "is not there"),
    ],
)
def test_a_data_set_that_does_not_fit(text, option, words, tmp_path):
    g, features = start()
    source = save(g.model(yolov8(g, features, 2)), tmp_path)
    (tmp_path / "data.yaml").write_text(text)
    assert words in refusal(
        "compile", source, "-o", tmp_path / "m.npu", option, tmp_path / "data.yaml"
    )


def evaluate_both(binary, pictures, field, spoil, kind):
    """Our JSON, and pycocotools' mAP. The truth is the confident results, after `spoil`."""
    found = lines(npu("run", binary, pictures, "--score", 0.001, "--multi-label").stdout)
    results = [
        {"image_id": image, "category_id": each["class"], "score": each["score"], "each": each}
        for image, line in enumerate(found)
        for each in line["detections"]
    ]
    dataset = {
        "images": [
            {"id": i, "file_name": line["file"], "width": line["width"], "height": line["height"]}
            for i, line in enumerate(found)
        ],
        "categories": [
            {"id": i, "name": str(i)} for i in {each["category_id"] for each in results}
        ],
        "annotations": [
            result
            | {"id": number, "iscrowd": 0, "bbox": result["each"]["box"]}
            | spoil(result["each"])
            for number, result in enumerate(results[::4], 1)
        ],
    }
    annotations = pictures.with_name("truth.json")
    annotations.write_text(json.dumps(dataset))
    figures = json.loads(
        npu("eval", binary, pictures, "--annotations", annotations, "--json").stdout
    )
    results = [result | field(result["each"]) for result in results]
    return figures, coco_precisions(dataset, results, kind)[0]


def test_mask_map_is_pycocotools(pictures, tmp_path):
    g, features = start()
    source = save(g.model(*yolov8_with_masks(g, features)), tmp_path)
    compile_model(source, tmp_path / "m.npu", "--precision", "float")

    def compressed(each):
        return coco.frPyObjects(each["mask"], *each["mask"]["size"])

    def moved(each):
        mask = coco.encode(np.asfortranarray(np.roll(coco.decode(compressed(each)), 1, 0)))
        return {"segmentation": mask | {"counts": mask["counts"].decode()}, "area": 1}

    figures, wanted = evaluate_both(
        tmp_path / "m.npu", pictures, lambda each: {"segmentation": compressed(each)}, moved, "segm"
    )
    assert figures["mask_map"] == pytest.approx(wanted, abs=0.05)
    assert wanted > 3


def test_keypoint_map_is_pycocotools(pictures, tmp_path):
    g, features = start()
    source = save(g.model(yolov8_with_keypoints(g, features, 17)), tmp_path)
    compile_model(source, tmp_path / "m.npu", "--precision", "float")
    random = np.random.default_rng(0)

    def shaken(each):
        places = np.array(each["keypoints"])[:, :2] + random.normal(0, 3, (17, 2))
        seen = random.integers(0, 3, 17)
        points = np.c_[places, seen].ravel().tolist()
        return {"keypoints": points, "num_keypoints": int((seen > 0).sum()), "area": 1500}

    def flat(each):
        return {"keypoints": np.ravel(each["keypoints"]).tolist()}

    figures, wanted = evaluate_both(tmp_path / "m.npu", pictures, flat, shaken, "keypoints")
    assert figures["keypoint_map"] == pytest.approx(wanted, abs=0.05)
    assert wanted > 3
