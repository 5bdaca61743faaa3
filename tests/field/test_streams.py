"""Tracks, masks, keypoints, tiles and a second model, on real video."""

import json
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco

from command import call, compile_model, launch, lines, npu


def run_video(video, elements, frames=795):
    source = f"filesrc location={video} ! decodebin ! identity eos-after={frames + 1}"
    return lines(launch(f"{source} ! {elements} ! npuexport ! fakesink").stdout)


def test_people_keep_their_identities(yolov8n, video):
    tracks = defaultdict(list)
    for line in run_video(
        video, f"npuinfer model-file={yolov8n} ! npunms classes=person ! nputrack"
    ):
        for box in line["detections"]:
            assert box["score"] > 0.25
            x, y, width, height = box["box"]
            tracks[box.get("track")].append((line["frame"], x + width / 2, y, y + height))
    tracks.pop(None)
    steps = np.concatenate([np.diff(track, axis=0) for track in tracks.values()])
    # The box of someone half hidden grows and shrinks at one end, so the other end tells the way.
    ways = np.hypot(steps[:, 1], np.abs(steps[:, 2:]).min(axis=1))
    boxes = sum(map(len, tracks.values()))
    print(f"{len(tracks)} identities, {boxes} boxes; the longest step is {ways.max():.0f} pixels")
    assert len(tracks) <= 35
    assert boxes >= 4300
    # People are 50 to 140 pixels tall, and the nearest walk 12 a frame.
    assert (ways < 33 + 12 * steps[:, 0]).all()


def test_tiles_find_small_people_once(yolov8n, frames, tmp_path):
    picture = cv2.imread(str(frames / "03.png"))
    cv2.imwrite(str(tmp_path / "one.png"), picture)
    cv2.imwrite(str(tmp_path / "nine.png"), np.tile(picture, (3, 3, 1)))

    def count(name, tiles):
        elements = f"npuinfer model-file={yolov8n} tiles={tiles} ! npunms classes=person"
        return len(run_video(tmp_path / name, elements)[0]["detections"])

    wanted = 9 * count("one.png", "1x1")
    assert count("nine.png", "1x1") < 0.85 * wanted
    assert count("nine.png", "4x4") == pytest.approx(wanted, rel=0.15)


@pytest.mark.full
def test_a_classifier_describes_each_person(yolov8n, find_model, frames, video, tmp_path):
    compile_model(find_model("resnet18"), tmp_path / "second.npu", "--calib", frames)
    elements = (
        f"npuinfer model-file={yolov8n} ! npunms ! npuinfer model-file={tmp_path}/second.npu"
        " input=boxes input-classes=person ! npunms class-confidence-threshold=0 max-detections=2"
    )
    boxes = run_video(video, elements, 1)[0]["detections"]
    counts = {(box["label"] == "person", len(box.get("attributes", []))) for box in boxes}
    assert counts == {(True, 2), (False, 0)}


@pytest.mark.full
@pytest.mark.parametrize(("name", "classes"), [("yolov8n_seg", 80), ("yolov8n_pose", 1)])
def test_masks_and_keypoints_are_those_of_ultralytics(
    name, classes, find_model, frames, torch_python, tmp_path
):
    binary, picture = tmp_path / "model.npu", frames / "03.png"
    assert compile_model(find_model(name), binary, "--calib", frames)["host_nodes"] == []
    found = json.loads(npu("run", binary, picture, "--tensors", tmp_path).stdout)["detections"]
    elements = f"npuinfer model-file={binary} ! npunms ! npuoverlay"
    assert run_video(picture, elements)[0]["detections"] == found
    script = Path(__file__).with_name("ultralytics_truth.py")
    call(torch_python, script, tmp_path / "03.npz", 768, 576, classes, tmp_path / "truth.npz")
    truth = np.load(tmp_path / "truth.npz")
    assert len(found) == len(truth["boxes"]) > 3
    marked = 0
    for box in found:
        x, y, width, height = box["box"]
        index = np.abs(truth["boxes"] - (x, y, x + width, y + height)).sum(1).argmin()
        if "masks" in truth:
            mask = coco.decode(coco.frPyObjects(box["mask"], 576, 768))
            assert (mask != truth["masks"][index]).sum() <= 0.002 * width * height + 1
            marked += mask.sum()
        else:
            assert np.abs(box["keypoints"] - truth["keypoints"][index]).max() < 0.02
    assert marked > 1000 or "keypoints" in truth


@pytest.mark.full
def test_the_denoiser_cleans_a_stream(shared, raw_frames, tmp_path):
    binary = tmp_path / "denoiser.npu"
    options = ("--raw", "uint16", "--std", 4096, "--calib", raw_frames / "seen")
    compile_model(shared / "models/denoiser.onnx", binary, *options, "--precision", "int16")
    launch(
        f"filesrc location={raw_frames}/noisy/3.bin ! rawvideoparse format=gray16-le width=1920"
        f" height=1056 ! npuinfer model-file={binary} output=picture"
        f" ! filesink location={tmp_path}/out"
    )
    clean = np.fromfile(raw_frames / "clean/3.bin", np.uint16).astype(float)
    before, after = (
        np.square(np.fromfile(path, np.uint16) - clean).mean()
        for path in (raw_frames / "noisy/3.bin", tmp_path / "out")
    )
    assert 10 * np.log10(before / after) > 4
