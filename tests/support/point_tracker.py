"""A point tracker with the operators and about the number of layers of LocoTrack, untrained."""

import numpy as np

from graphs import Graph

FRAMES, POINTS, WIDTH = 4, 64, 128
WIDTHS = (32, 64, WIDTH)
STEPS = np.linspace(-0.1, 0.1, 7)
WINDOW = np.stack(np.meshgrid(STEPS, STEPS), -1).reshape(1, 1, 49, 2)


def linear(g, x, inputs, outputs, gain=1.0):
    return g.MatMul(x, g.normal(inputs, outputs, deviation=gain * inputs**-0.5))


def normalized(g, x, channels):
    return g.Relu(g.InstanceNormalization(x, np.ones(channels), np.zeros(channels)))


def features(g, video):
    x, channels, levels = video, 3, []
    for width in WIDTHS:
        x = g.conv(x, channels, width, 3, strides=[2, 2])
        for _ in range(2):
            inner = g.conv(normalized(g, x, width), width, width, 3)
            x = g.Add(g.conv(normalized(g, inner, width), width, width, 3), x)
        levels.append(g.Div(x, g.ReduceL2(x, axes=[1])))
        channels = width
    return levels


def correlation(g, level, wanted, track):
    """Each pixel around a track against each pixel around its query, in a few numbers."""
    near = g.GridSample(level, g.Add(g.Unsqueeze(track, [2]), WINDOW))
    volume = g.Einsum(near, wanted, equation="tcnk,cnq->ntkq")
    x = g.Reshape(volume, [POINTS * FRAMES, 49, 7, 7])
    x = g.Relu(g.conv(x, 49, 32, 3, strides=[2, 2]))
    x = g.Relu(g.conv(x, 32, 32, 3, strides=[2, 2]))
    return g.Reshape(g.ReduceMean(x, axes=[2, 3]), [POINTS, FRAMES, 32])


def attend(g, tokens):
    def norm(x):
        return g.LayerNormalization(x, np.ones(WIDTH))

    heads = g.Reshape(linear(g, norm(tokens), WIDTH, 3 * WIDTH), [POINTS, FRAMES, 12, WIDTH // 4])
    q, k, v = g.Split(heads, axis=2, outputs=3)
    odds = g.Softmax(g.Div(g.Einsum(q, k, equation="nthc,nshc->nhts"), 6.0))
    mixed = g.Reshape(g.Einsum(odds, v, equation="nhts,nshc->nthc"), [POINTS, FRAMES, WIDTH])
    tokens = g.Add(tokens, linear(g, mixed, WIDTH, WIDTH, 0.3))
    hidden = g.Relu(linear(g, norm(tokens), WIDTH, 2 * WIDTH))
    return g.Add(tokens, linear(g, hidden, 2 * WIDTH, WIDTH, 0.3))


def large_point_tracker():
    """Returns the model, and an input of it."""
    g = Graph()
    coarse = g.random.random((FRAMES, 3, 16, 16), np.float32)
    levels = features(g, g.input(name="video", value=coarse.repeat(16, 2).repeat(16, 3)))
    queries = g.input(name="queries", value=np.float32(g.random.uniform(-1, 1, (1, POINTS, 1, 2))))
    around = g.Add(queries, WINDOW)
    wanted = [g.Squeeze(g.GridSample(g.Slice(x, [0], [1], [0]), around), [0]) for x in levels]
    centres = g.Gather(wanted[-1], np.int64(24), axis=2)
    heat = g.Einsum(levels[-1], centres, equation="tchw,cn->tnhw")
    odds = g.Softmax(g.Reshape(g.Mul(heat, 20.0), [FRAMES, POINTS, 32 * 32]))
    axis = np.linspace(-1, 1, 32)
    track = g.MatMul(odds, np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2))
    for _ in range(4):
        parts = [correlation(g, *pair, track) for pair in zip(levels, wanted, strict=True)]
        tokens = linear(g, g.Concat(*parts, axis=2), 96, WIDTH)
        for _ in range(8):
            tokens = attend(g, tokens)
        track = g.Add(track, g.Transpose(linear(g, tokens, WIDTH, 2, 0.02), perm=[1, 0, 2]))
    return g.model(track), g.feed
