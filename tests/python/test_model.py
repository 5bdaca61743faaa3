"""gstnpu.Model, against the `npu` command."""

import gc
import os
import sys
import threading
import tracemalloc

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco

import gstnpu

from command import ROOT, lines, npu

STORED = ROOT / "tests/format/version-1"


@pytest.fixture(scope="module")
def model(person):
    with gstnpu.Model(person) as opened:
        yield opened


@pytest.fixture(scope="module")
def picture(frames):
    return cv2.cvtColor(cv2.imread(str(frames / "03.png")), cv2.COLOR_BGR2RGB)


def test_describes_the_binary(model):
    assert model.inputs == (gstnpu.Port("images", np.dtype("f4"), (1, 3, 640, 640)),)
    assert (model.labels, model.head, model.size) == (("person",), "YOLOv8", (640, 640))
    assert npu("--version").stdout.split()[1] == gstnpu.__version__


def test_detects_what_the_command_does(model, person, picture, frames):
    wanted = lines(npu("run", person, frames / "03.png").stdout)[0]["detections"]
    found = model.detect(picture)
    assert [(each.label, each.class_id) for each in found] == [("person", 0)] * len(wanted) != []
    for got, box in zip(found, wanted, strict=True):
        assert [got.score, *got.box] == pytest.approx([box["score"], *box["box"]], abs=0.011)
    assert model.detect(picture, max_detections=1) == found[:1]
    assert len(model.detect(picture, score=0.01)) > len(found) < len(model.detect(picture, iou=1))


def padded(picture):
    return np.pad(picture, [(0, 0), (3, 2), (0, 0)])[:, 3:-2]


LAYOUTS = {
    "bgr": lambda rgb: (rgb[..., ::-1].copy(), "bgr"),
    "reversed channels": lambda rgb: (rgb[..., ::-1].copy()[..., ::-1], "rgb"),
    "padded rows": lambda rgb: (padded(rgb), "rgb"),
    "bottom up": lambda rgb: (rgb[::-1].copy()[::-1], "rgb"),
    "four bytes": lambda rgb: (cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA), "bgr"),
}


def peak_of(work):
    """NumPy tells tracemalloc of its arrays."""
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_picture_is_read_where_it_is(layout, model, picture):
    array, color = LAYOUTS[layout](picture)
    array.flags.writeable = False
    found, peak = peak_of(lambda: model.detect(array, color=color))
    assert found == model.detect(picture)
    assert peak < picture.nbytes / 20


def test_other_layouts_and_grey_give_the_same(model, picture):
    assert model.detect(np.asfortranarray(picture)) == model.detect(picture)
    grey = picture[..., 1]
    wanted = model.detect(np.dstack([grey] * 3))
    assert wanted == model.detect(grey) == model.detect(grey.astype("u2") << 8) != []


def test_tensors_go_in_and_come_out_without_a_copy(model):
    x = np.random.default_rng(0).random((1, 3, 640, 640), "f")
    outputs, peak = peak_of(lambda: model.run(x))
    [y] = outputs.values()
    assert peak < y.nbytes / 10
    for other in ({"images": x}, x[0], x.astype(">f8"), np.asfortranarray(x)):
        np.testing.assert_array_equal(*model.run(other).values(), y)


@pytest.mark.parametrize("name", ["other-layers", "host-segment"])
def test_outputs_are_the_commands_and_outlive_the_model(name):
    with gstnpu.Model((STORED / f"{name}.npu").read_bytes(), device="sim", threads=1) as model:
        got = model.run(np.load(STORED / f"{name}.input.npz"))
    gc.collect()
    assert list(got) == [port.name for port in model.outputs]
    for key, array in np.load(STORED / f"{name}.outputs.npz").items():
        np.testing.assert_allclose(got[key], array, rtol=1e-5, strict=True)


def test_masks_and_keypoints_are_the_commands():
    picture = cv2.imread(str(STORED / "picture.png"))
    for name in ("masks", "keypoints"):
        found = gstnpu.Model(STORED / f"{name}.npu").detect(
            picture, color="bgr", max_detections=4, multi_label=True
        )
        wanted = lines((STORED / f"{name}.jsonl").read_text())[0]["detections"]
        for got, box in zip(found, wanted, strict=True):
            if name == "keypoints":
                assert got.mask is None
                np.testing.assert_allclose(got.keypoints, box["keypoints"], atol=0.006)
                continue
            whole, (x, y) = np.zeros(picture.shape[:2], "u1", "F"), got.mask_origin
            whole[y : y + got.mask.shape[0], x : x + got.mask.shape[1]] = got.mask
            assert coco.encode(whole) == coco.frPyObjects(box["mask"], *whole.shape)


def test_a_run_releases_the_gil(model, picture):
    """With so long an interval, this thread gets the GIL only if the other gives it up."""
    runs, stop = [], threading.Event()

    def work():
        while len(runs) < 200 and not stop.is_set():
            runs.append(model.detect(picture))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        (thread := threading.Thread(target=work)).start()
        stop.set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert 0 < len(runs) < 200


def test_closing_ends_the_threads(person, picture):
    before = len(os.listdir("/proc/self/task"))
    model = gstnpu.Model(person, threads=os.cpu_count() + 8)
    assert len(os.listdir("/proc/self/task")) >= before + 5
    model.close()
    assert len(os.listdir("/proc/self/task")) <= before + 1
    with pytest.raises(gstnpu.Error, match="closed"):
        model.detect(picture)


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda model: gstnpu.Model("none.npu"), "No such file"),
        (lambda model: gstnpu.Model(b"nonsense"), "not a .npu binary"),
        (lambda model: model.detect(None), "the type object"),
        (lambda model: model.detect(np.zeros((0, 9, 3), "u1")), "not empty"),
        (lambda model: model.detect(np.zeros((9, 9, 3), "f")), r"\[1, 3, 640, 640\]"),
        (lambda model: model.detect(np.zeros((9, 9), "u1"), score=7), "a score of 7"),
        (lambda model: model.detect(np.zeros((9, 9), "u1"), color="hsv"), "the color is"),
        (lambda model: model.run(np.zeros((1, 3, 640, 640), "u1")), "but was given uint8"),
        (lambda model: model.run({"x": 0.0}), "by name: images"),
        (
            lambda model: gstnpu.Model(STORED / "raw-frames.npu").detect(np.zeros((8, 12), "u2")),
            "no head",
        ),
    ],
)
def test_misuse_is_an_exception(misuse, words, model):
    with pytest.raises(gstnpu.Error, match=words):
        misuse(model)
