"""Small detectors of each family, with random weights."""

import numpy as np
import onnx

from graphs import Graph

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


def write_yolov8(path, variant=0):
    """Each variant has other weights in its head."""
    g, features = start()
    g.random.random(variant)
    onnx.save(g.model(yolov8(g, features)), path)
    return path


def yolov8_with_keypoints(g, features, count=2):
    boxes = yolov8(g, features, 1)
    levels = []
    for x, stride in zip(features, STRIDES, strict=True):
        points = g.Reshape(g.conv(x, 8, 3 * count), [1, count, 3, -1])
        place, logit = g.Split(points, [2, 1], axis=2, outputs=2)
        place = g.Mul(g.Add(g.Mul(place, 2.0), cells(stride)), float(stride))
        levels.append(g.Reshape(g.Concat(place, g.Sigmoid(logit), axis=2), [1, 3 * count, -1]))
    return g.Concat(boxes, g.Concat(*levels, axis=2), axis=1)


def yolov8_with_masks(g, features, prototypes=5):
    """Two outputs."""
    boxes = yolov8(g, features, 2)
    weights = [g.Reshape(g.conv(x, 8, prototypes), [1, prototypes, -1]) for x in features]
    larger = g.Resize(features[0], "", [1.0, 1.0, 2.0, 2.0])
    return g.Concat(boxes, g.Concat(*weights, axis=2), axis=1), g.silu(
        g.conv(larger, 8, prototypes)
    )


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


def flat(g, x, channels):
    """A convolution's cells as rows."""
    return g.Transpose(g.Reshape(x, [1, channels, -1]), perm=[0, 2, 1])


def from_distances(g, sides, stride, centre=0.5, shift=0.0):
    near, far = g.Split(g.Mul(sides, float(stride)), axis=2, outputs=2)
    middle = (cells(stride).T + centre) * stride + shift
    return g.Concat(g.Sub(middle, near), g.Add(middle, far), axis=2)


def from_middles(g, middle, size):
    half = g.Mul(size, 0.5)
    return g.Concat(g.Sub(middle, half), g.Add(middle, half), axis=2)


# Each of these builds one grid of a family, by its published formulas. It returns the last
# convolutions, and for each anchor the corners, the scores and any extras, as rows.


def yolo26_grid(g, x, stride):
    boxes, classes = g.conv(x, 8, 4, bias=1.0), g.conv(x, 8, 3, bias=-1.0)
    rows = from_distances(g, flat(g, boxes, 4), stride), g.Sigmoid(flat(g, classes, 3))
    return [boxes, classes], [rows]


def nanodet_grid(g, x, stride, centre=0.5, shift=-0.5):
    both = g.conv(x, 8, 3 + 32)
    classes, bins = g.Split(flat(g, both, 35), [3, 32], axis=2, outputs=2)
    sides = g.MatMul(g.Softmax(g.Reshape(bins, [1, -1, 4, 8]), axis=3), np.arange(8.0))
    return [both], [(from_distances(g, sides, stride, centre, shift), g.Sigmoid(classes))]


def scrfd_grid(g, x, stride):
    branches = [g.conv(x, 8, 2, bias=-1.0), g.conv(x, 8, 8, bias=1.0), g.conv(x, 8, 20)]
    halves = (
        g.Split(flat(g, each, count), axis=2, outputs=2)
        for each, count in zip(branches, (2, 8, 20), strict=True)
    )
    return branches, [
        (
            from_distances(g, sides, stride, centre=0),
            g.Sigmoid(score),
            g.Mul(g.Add(points, np.tile(cells(stride).T, 5)), float(stride)),
        )
        for score, sides, points in zip(*halves, strict=True)
    ]


def yunet_grid(g, x, stride):
    counts = (1, 1, 4, 10)
    branches = [g.conv(x, 8, count) for count in counts]
    face, presence, box, points = map(flat, [g] * 4, branches, counts)
    place, size = g.Split(box, axis=2, outputs=2)
    middle = g.Mul(g.Add(place, cells(stride).T), float(stride))
    rows = (
        from_middles(g, middle, g.Mul(g.Exp(size), float(stride))),
        g.Sqrt(g.Mul(g.Sigmoid(face), g.Sigmoid(presence))),
        g.Mul(g.Add(points, np.tile(cells(stride).T, 5)), float(stride)),
    )
    return branches, [rows]


def anchors_of(stride):
    return np.array([[1.0, 2], [3, 1.5]]) * stride


def ssd_grid(g, x, stride):
    boxes, classes = g.conv(x, 8, 8), g.conv(x, 8, 6)
    halves = (g.Split(flat(g, *each), axis=2, outputs=2) for each in ((boxes, 8), (classes, 6)))
    rows = []
    for anchor, box, logits in zip(anchors_of(stride), *halves, strict=True):
        place, size = g.Split(box, axis=2, outputs=2)
        middle = g.Add(g.Mul(place, anchor / 10), (cells(stride).T + 0.5) * stride)
        corners = from_middles(g, middle, g.Mul(g.Exp(g.Mul(size, 0.2)), anchor))
        rows.append((corners, g.Softmax(logits, axis=2)))
    return [boxes, classes], rows


def yolov3_grid(g, x, stride):
    both = g.conv(x, 8, 14)
    rows = []
    halves = g.Split(flat(g, both, 14), axis=2, outputs=2)
    for anchor, own in zip(anchors_of(stride), halves, strict=True):
        place, size, presence, classes = g.Split(own, [2, 2, 1, 2], axis=2, outputs=4)
        middle = g.Mul(g.Add(g.Sigmoid(place), cells(stride).T), float(stride))
        corners = from_middles(g, middle, g.Mul(g.Exp(size), anchor))
        rows.append((corners, g.Mul(g.Sigmoid(presence), g.Sigmoid(classes))))
    return [both], rows


def build_family(grid, is_cut=False):
    """The model, and its feed. Its outputs are the corners, the scores and any extras."""
    g, features = start()
    grids = [grid(g, x, stride) for x, stride in zip(features, STRIDES, strict=True)]
    if is_cut:
        return g.model(*(name for branches, _ in grids for name in branches)), g.feed
    rows = [row for _, anchors in grids for row in anchors]
    return g.model(*(g.Concat(*column, axis=1) for column in zip(*rows, strict=True))), g.feed
