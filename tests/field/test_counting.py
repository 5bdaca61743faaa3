"""Counts, identities and hidden heads on vtest.avi, against Anton Milan's annotations of it."""

import importlib
import sys
from collections import defaultdict
from itertools import pairwise

import cv2
import numpy as np
import pytest

from command import ROOT, call, compile_model, launch, lines

pytestmark = pytest.mark.full
GREY_LUMA = 126
SIZE = np.array([768, 576])
# The annotations leave out someone who walks along the path at the top left.
LINES = {"middle": (0.5, 0, 0.5, 1), "east": (0.75, 0, 0.75, 1), "slant": (0.3, 0.2, 0.5, 1)}


@pytest.fixture(scope="module")
def truth(shared):
    """By frame, each person's box as x, y, width and height."""
    frames = [{} for _ in range(795)]
    for frame, person, *box in np.loadtxt(shared / "data/video/vtest_truth.txt", delimiter=","):
        frames[int(frame) - 1][int(person)] = np.array(box[:4])
    return frames


def run(video, elements):
    line = f"filesrc location={video} ! decodebin ! {elements} ! npuexport ! fakesink"
    return lines(launch(line).stdout)


def count_true_crossings(truth, line):
    start, end = np.reshape(line, (2, 2)) * SIZE
    normal = np.array([end[1] - start[1], start[0] - end[0]])
    sides = defaultdict(list)
    for people in truth:
        for person, (x, y, width, height) in people.items():
            sides[person].append((np.array([x + width / 2, y + height]) - start) @ normal > 0)
    steps = [
        after for each in sides.values() for before, after in pairwise(each) if before != after
    ]
    return {"left": int(sum(steps)), "right": int(len(steps) - sum(steps))}


@pytest.mark.parametrize(("interval", "share"), [(1, 0.05), (2, 0.1)])
def test_crossings_are_counted(interval, share, yolov8n, video, truth):
    shapes = ";".join(f"{name}={','.join(map(str, line))}" for name, line in LINES.items())
    found = run(
        video,
        f"npuinfer model-file={yolov8n} interval={interval} ! npunms ! nputrack"
        f" ! npuevents classes=person lines={shapes}",
    )
    counts = [line["counts"] for line in found if "counts" in line][-1]
    wanted = {name: count_true_crossings(truth, line) for name, line in LINES.items()}
    print(f"at interval={interval}: {counts}, for {wanted}")
    for name in LINES:
        assert counts[name] == pytest.approx(wanted[name], rel=share)


@pytest.fixture(scope="module")
def trackeval():
    """It is installed apart, since it asks for a second OpenCV."""
    folder = ROOT / "build/trackeval"
    if not folder.exists():
        call(sys.executable, "-m", "pip", "install", "--no-deps", "-t", folder, "trackeval==1.3.0")
    sys.path.append(str(folder))
    return importlib.import_module("trackeval")


def judge_tracks(trackeval, found, truth):
    """IDF1, HOTA and the switches of identity, by TrackEval."""
    tracked = [
        {box["track"]: box["box"] for box in line["detections"] if "track" in box} for line in found
    ]
    data = {"num_timesteps": len(truth)}
    for side, frames in (("gt", truth), ("tracker", tracked)):
        known = sorted({key for frame in frames for key in frame})
        data[f"{side}_ids"] = [np.array([known.index(key) for key in x], int) for x in frames]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(known), sum(map(len, frames))
    overlaps = trackeval.datasets.MotChallenge2DBox._calculate_box_ious
    data["similarity_scores"] = [
        overlaps(*(np.reshape(list(each.values()), (-1, 4)) for each in pair))
        for pair in zip(truth, tracked, strict=True)
    ]
    quiet = {"PRINT_CONFIG": False}
    return (
        100 * trackeval.metrics.Identity(quiet).eval_sequence(data)["IDF1"],
        100 * trackeval.metrics.HOTA().eval_sequence(data)["HOTA"].mean(),
        trackeval.metrics.CLEAR(quiet).eval_sequence(data)["IDSW"],
    )


@pytest.mark.parametrize("second", [None, "osnet"])
def test_people_keep_their_identities(second, trackeval, yolov8n, video, truth, shared, tmp_path):
    elements = f"npuinfer model-file={yolov8n} ! npunms classes=person"
    if second:
        binary = tmp_path / "second.npu"
        compile_model(shared / f"models/{second}.onnx", binary, "--calib", shared / "data/calib")
        elements += f" ! npuinfer model-file={binary} input=boxes ! npunms"
    figures = judge_tracks(trackeval, run(video, f"{elements} ! nputrack"), truth)
    print("with {}: IDF1 {:.1f}, HOTA {:.1f}, {} switches".format(second or "colours", *figures))
    assert figures[0] >= 85


@pytest.mark.parametrize(
    ("source", "options"),
    [("", ""), ("", "interval=3"), ("! clocksync", "mode=latest threads=1 tiles=4x4 reuse=off")],
    ids=["every frame", "every third", "late results of a slow model"],
)
def test_heads_are_hidden(source, options, yolov8n, video, truth, tmp_path):
    launch(
        f"filesrc location={video} ! decodebin {source} ! npuinfer model-file={yolov8n} {options}"
        " ! npunms ! nputrack ! npuoverlay hide=person labels=none ! video/x-raw,format=I420"
        f" ! filesink location={tmp_path}/out"
    )
    shown, covered = [], []
    for frame, people in zip(np.memmap(tmp_path / "out").reshape(-1, 864, 768), truth, strict=True):
        # Boxes are drawn on the covers, so a pixel beside a covered one counts too.
        is_grey = np.uint8(np.abs(frame[:576].astype(int) - GREY_LUMA) <= 1)
        is_grey = cv2.morphologyEx(is_grey, cv2.MORPH_OPEN, np.ones((3, 3)))
        is_covered = cv2.morphologyEx(is_grey, cv2.MORPH_CLOSE, np.ones((9, 9)))
        covered.append(is_covered.mean())
        for x, y, width, height in people.values():
            corners = np.array([x + width / 4, y, x + width * 3 / 4, y + height / 6])
            left, top, right, bottom = np.maximum(corners, 0).round().astype(int)
            if (head := is_covered[top:bottom, left:right]).size:
                shown.append(head.mean() < 0.9)
    (tmp_path / "out").unlink()
    print(f"{sum(shown)} of {len(shown)} heads show; {np.mean(covered):.0%} of a frame is covered")
    assert np.mean(shown) <= 0.02
    # How much a slow model has covered depends on the machine.
    assert source or np.mean(covered) < 1 / 3
