"""YOLOv8n with lossy reuse, in the scenes that might hide someone from it."""

import cv2
import numpy as np
import pytest

from command import lines, npu
from judges import agreement

pytestmark = pytest.mark.full
FRAMES = 60  # Fewer than lie between two exact frames, so that those are no help.


def run(binary, source, reuse, score):
    done = npu("run", binary, source, "--reuse", reuse, "--score", score)
    people = [line["detections"] for line in lines(done.stdout)]
    return [[box for box in boxes if box["class"] == 0] for boxes in people]


def covers(box, x, y):
    left, top, width, height = box["box"]
    return left <= x <= left + width and top <= y <= top + height


@pytest.fixture(scope="module")
def scene(yolov8n, frames):
    """The street without its people, and a picture of the one who is found most surely."""
    street = np.uint8(np.median([cv2.imread(str(path)) for path in frames.iterdir()], axis=0))
    x, y, width, height = map(round, run(yolov8n, frames / "03.png", "off", 0.25)[0][0]["box"])
    return street, cv2.imread(str(frames / "03.png"))[y : y + height, x : x + width]


@pytest.mark.parametrize(
    ("height", "speed", "light", "noise", "has_cut"),
    [
        pytest.param(80, 0, 1, 0, False, id="standing"),
        pytest.param(80, 0.05, 1, 0, False, id="creeping"),
        pytest.param(14.4, 0.3, 1, 0, False, id="twelve pixels tall for the model"),
        pytest.param(80, 0.3, 0.12, 1, False, id="at dusk"),
        pytest.param(80, 0.3, 1, 8, False, id="in noise"),
        pytest.param(14.4, 0.3, 1, 4, False, id="twelve pixels tall, in noise"),
        pytest.param(80, 0.05, 0.4, 6, False, id="creeping in a dim and noisy picture"),
        pytest.param(80, 0, 1, 0, True, id="after a cut"),
    ],
)
def test_someone_who_appears_is_found(
    height, speed, light, noise, has_cut, scene, yolov8n, tmp_path
):
    street, person = scene
    # The model finds the smallest person only in some places, even without reuse.
    zoom, (left, top) = height / len(person), (430, 250) if height > 20 else (70, 235)
    person = cv2.resize(person, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    random, places = np.random.default_rng(0), []
    for index in range(FRAMES):
        picture = street[::-1].copy() if has_cut and index < 5 else street.copy()
        x = left + speed * index
        if index >= 5:
            shift = np.float32([[1, 0, x], [0, 1, top]])
            cv2.warpAffine(person, shift, (768, 576), picture, borderMode=cv2.BORDER_TRANSPARENT)
        picture = picture * light + random.normal(0, noise, picture.shape)
        cv2.imwrite(str(tmp_path / f"{index:02}.bmp"), np.uint8(np.clip(picture, 0, 255)))
        places.append((x + person.shape[1] / 2, top + len(person) / 2))

    def scores(reuse):
        found = zip(run(yolov8n, tmp_path, reuse, 0.001), places, strict=True)
        best = [
            max([0] + [box["score"] for box in boxes if covers(box, *at)]) for boxes, at in found
        ]
        return np.array(best[5:])

    on, off = scores("on"), scores("off")
    print(f"mean score {on.mean():.3f} with reuse, and {off.mean():.3f} without")
    assert off.mean() > 0.1
    assert on.mean() >= 0.8 * off.mean()
    assert (on[off > 0.35] > 0.25).all()


def test_people_are_found_as_well_at_the_end_of_a_long_run(yolov8n, video):
    on, off = run(yolov8n, video, "on", 0.1), run(yolov8n, video, "off", 0.25)
    whole, end = agreement(on, off), agreement(on[-80:], off[-80:])
    print(f"people on vtest.avi: agreement {whole:.1f}, and {end:.1f} in the last tenth")
    assert min(whole, end) >= 96
