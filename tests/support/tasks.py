"""Small models of the tasks other than detection. Each responds to colours."""

import numpy as np

from graphs import Graph

HEIGHT, WIDTH = 72, 96


def start(weights, bias=0.0, height=HEIGHT, width=WIDTH, cell=(8, 8)):
    """A graph, and for each row of `weights` a map that mixes each cell's mean colours."""
    g = Graph()
    kernel = np.float32(weights)[..., None, None] * np.ones(cell) / np.prod(cell)
    biases = np.zeros(len(weights)) + bias
    return g, g.Conv(g.input(1, 3, height, width), kernel, biases, strides=list(cell))


def enlarged(g, x):
    return g.Resize(x, "", [1.0, 1.0, 8.0, 8.0], mode="linear")


def class_map(form="logits"):
    g, x = start(40 * np.eye(3))
    x = enlarged(g, x)
    if form == "softmax":
        x = g.Transpose(g.Softmax(x, axis=1), perm=[0, 2, 3, 1])
    return g.model(g.ArgMax(x, axis=1) if form == "argmax" else x)


def matte():
    g, x = start([[60, 0, -60]])
    return g.model(g.Sigmoid(enlarged(g, x)))


def depth():
    g, x = start([[5, 0, -5]], 6)
    return g.model(g.Squeeze(g.Relu(enlarged(g, x)), [1]))


def heatmaps():
    g, x = start([[1, -1, -1], [-1, -1, 1]], cell=(4, 4))
    return g.model(x)


def embedding(length=128):
    g, x = start(np.eye(3), -0.5)
    return g.model(g.Gemm(g.Flatten(x), g.normal(3 * 9 * 12, length)))


def text_regions():
    """Takes what is not black for text."""
    g, x = start([[30, 30, 30]], -15, cell=(1, 1))
    return g.model(g.Sigmoid(x))


def text():
    """Reads red, green and blue as its three characters, and black as CTC's blank."""
    g, x = start([[0, 0, 0], *(20 * np.eye(3))], [10, 0, 0, 0], 16, 128, (16, 8))
    return g.model(g.Softmax(g.Transpose(g.Squeeze(x, [2]), perm=[0, 2, 1]), axis=2))


def write_in_colours(colours):
    """A line that `text` reads, in BGR. A colour is "r", "g", "b", or "-" for black."""
    pixels = [[255 * (letter == each) for each in "bgr"] for letter in colours]
    return np.uint8([pixels]).repeat(16, 0).repeat(8, 1)
