"""A graph for each device operator, and random ones."""

import numpy as np

from graphs import Graph


def image(g):
    return g.input(2, 6, 9, 10)


def residual(g):
    x = g.conv(image(g), 6, 20, 3)
    return g.Relu(g.Add(g.conv(g.silu(g.conv(x, 20, 8)), 8, 20, 3), x))


def split_and_concat(g):
    left, right = g.Split(g.silu(g.conv(image(g), 6, 11)), [5, 6], axis=1, outputs=2)
    return g.conv(g.Concat(right, g.Mul(g.conv(left, 5, 7, 3), 4.0), left, axis=1), 18, 33, 3)


def batch_norm(g, x):
    return g.BatchNormalization(x, g.normal(6), g.normal(6), g.normal(6), 1 + g.normal(6) ** 2)


def channel_shuffle(g):
    x = g.conv(image(g), 6, 6)
    pairs = g.Reshape(g.Concat(x, g.Relu(g.conv(x, 6, 6)), axis=1), [2, 2, 6, 9, 10])
    return g.conv(g.Reshape(g.Transpose(pairs, perm=[0, 2, 1, 3, 4]), [2, 12, 9, 10]), 12, 5)


def grid_sample(g, *points, **attributes):
    grid = g.input(value=np.float32(g.random.uniform(-1.3, 1.3, (2, *points, len(points)))))
    return g.GridSample(g.input(2, 5, *(6, 9, 4)[: len(points)]), grid, **attributes)


def focus(g):
    x = g.input(1, 3, 12, 16)
    parts = [g.Slice(x, [r, c], [99, 99], [2, 3], [2, 2]) for c in (0, 1) for r in (0, 1)]
    return g.conv(g.Concat(*parts, axis=1), 12, 8, 3)


def spelled_shuffle(g):
    blocks = g.Transpose(g.Reshape(image(g), [2, 6, 3, 3, 5, 2]), perm=[0, 1, 3, 5, 2, 4])
    return g.conv(g.Reshape(blocks, [2, 36, 3, 5]), 36, 4)


def spelled_layer_norm(g):
    x = g.input(3, 5, 24)
    centred = g.Sub(x, g.ReduceMean(x, axes=[-1]))
    deviation = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), axes=[-1]), 1e-5))
    return g.Add(g.Mul(g.Div(centred, deviation), g.normal(24)), g.normal(24))


def attention(g):
    x = g.MatMul(g.input(1, 7, 16), g.normal(16, 48, deviation=0.25))
    q, k, v = (g.Reshape(each, [1, 7, 2, 8]) for each in g.Split(x, axis=2, outputs=3))
    logits = g.MatMul(g.Transpose(q, perm=[0, 2, 1, 3]), g.Transpose(k, perm=[0, 2, 3, 1]))
    return g.MatMul(g.Softmax(g.Div(logits, 4.0)), g.Transpose(v, perm=[0, 2, 1, 3]))


def squeeze_and_excite(g):
    x = g.conv(image(g), 6, 16, 3)
    return g.Mul(x, g.HardSigmoid(g.conv(g.GlobalAveragePool(x), 16, 16)))


def spelled_hard_swish(g):
    x = g.Mul(g.conv(image(g), 6, 8), 3.0)
    return g.Div(g.Mul(x, g.Clip(g.Add(x, 3.0), 0.0, 6.0)), 6.0)


def stepped_function(g):
    x = image(g)
    return g.Where(g.Greater(x, 0.0), g.Sin(x), g.Mul(x, 0.1))


def transposed(g, **attributes):
    return g.ConvTranspose(image(g), g.normal(6, 2, 3, 4), **attributes)


def resize(g, **attributes):
    return g.Resize(g.conv(image(g), 6, 5), "", [1.0, 1.0, 2.3, 0.6], **attributes)


def mixed_scales(g):
    x = image(g)
    joined = g.Concat(g.Mul(g.conv(x, 6, 4), 1e-3), g.Sigmoid(g.conv(x, 6, 2)), axis=1)
    return g.Slice(g.Transpose(g.Reshape(joined, [2, 6, 90]), perm=[0, 2, 1]), [0], [4], [2])


CASES = {
    "conv": lambda g: g.conv(image(g), 6, 17, 3),
    "conv strided": lambda g: g.conv(image(g), 6, 50, 5, strides=[2, 3], pads=[0, 1, 3, 2]),
    "conv dilated": lambda g: g.conv(image(g), 6, 4, 3, dilations=[2, 3]),
    "conv grouped": lambda g: g.conv(image(g), 6, 9, 3, group=3),
    "conv depthwise": lambda g: g.LeakyRelu(g.conv(image(g), 6, 6, 3, group=6)),
    "conv same": lambda g: g.Conv(image(g), g.normal(3, 6, 2, 4), auto_pad="SAME_LOWER"),
    "conv 1-d": lambda g: g.Conv(g.input(2, 5, 20), g.normal(4, 5, 3), strides=[2], pads=[2, 0]),
    "conv after pad": lambda g: g.conv(g.Pad(image(g), [0, 0, 1, 0, 0, 0, 2, 3]), 6, 4, 3),
    "conv and batch norm": lambda g: g.Tanh(batch_norm(g, g.conv(image(g), 6, 6))),
    "transposed": lambda g: transposed(g, strides=[2, 3], pads=[1, 0, 0, 2], output_padding=[1, 1]),
    "transposed grouped": lambda g: transposed(g, group=3, strides=[2, 2], dilations=[2, 3]),
    "transposed same": lambda g: g.Relu(transposed(g, strides=[2, 2], auto_pad="SAME_UPPER")),
    "batch norm": lambda g: batch_norm(g, image(g)),
    "gemm": lambda g: g.Gemm(
        g.input(9, 4), g.normal(7, 9), g.normal(7), transA=1, transB=1, beta=2.0
    ),
    "matmul broadcast": lambda g: g.MatMul(g.input(2, 1, 3, 8), g.input(4, 8, 5)),
    "matmul vector": lambda g: g.MatMul(g.normal(3, 6, 8), g.input(8)),
    "matmul long": lambda g: g.MatMul(g.input(2, 9, 130), g.input(2, 130, 7)),
    "einsum": lambda g: g.Einsum(image(g), g.input(6, 7), equation="tchw,cn->tnhw"),
    "einsum batch": lambda g: g.Einsum(image(g), g.input(9, 2, 3), equation="tcnk,ntq->qkt"),
    "einsum weights": lambda g: g.Einsum(g.normal(4, 10), image(g), equation="ak,...k"),
    "einsum of three": lambda g: g.Einsum(
        g.input(3, 4), g.input(4, 5), g.input(5, 2), equation="ab, bc, cd -> da"
    ),
    "einsum of one": lambda g: g.Einsum(g.Abs(image(g)), equation="abcd->bd"),
    "embedding": lambda g: g.Gather(g.normal(300, 8), g.input(value=np.array([[0, 299, -2, 7]]))),
    "max pool": lambda g: g.MaxPool(image(g), kernel_shape=[3, 2], strides=[2, 3], ceil_mode=1),
    "average pool": lambda g: g.AveragePool(image(g), kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
    "average pool with padding": lambda g: g.AveragePool(
        image(g), kernel_shape=[3, 4], strides=[2, 2], pads=[1, 1, 1, 0], count_include_pad=1
    ),
    "reduce mean": lambda g: g.ReduceMean(g.Abs(image(g)), axes=[0, 2], keepdims=0),
    "reduce long": lambda g: g.GlobalAveragePool(g.Relu(g.conv(g.input(1, 2, 20, 31), 2, 7))),
    "reduce max": lambda g: g.ReduceMax(g.conv(image(g), 6, 7), axes=[1]),
    "reduce l2": lambda g: g.ReduceL2(image(g), axes=[-1]),
    "resize nearest": lambda g: g.conv(resize(g, nearest_mode="ceil"), 5, 3, 3),
    "resize linear": lambda g: resize(g, mode="linear"),
    "resize cubic": lambda g: resize(
        g, mode="cubic", coordinate_transformation_mode="align_corners"
    ),
    "pad": lambda g: g.Pad(image(g), [0, 1, 2, -1, 0, 0, 0, 3], 1.5),
    "pad reflect": lambda g: g.Pad(image(g), [0, 0, 2, 1, 0, 0, 4, 3], mode="reflect"),
    "broadcast": lambda g: g.Max(g.Sub(g.input(6, 1, 10), image(g)), g.normal(9, 1)),
    "divide": lambda g: g.Div(image(g), g.Add(g.Abs(g.input(10)), 1.0)),
    "prelu": lambda g: g.PRelu(image(g), g.normal(6, 1, 1)),
    "softmax": lambda g: g.Softmax(image(g), axis=1),
    "log softmax": lambda g: g.LogSoftmax(image(g)),
    "layer norm": lambda g: g.LayerNormalization(image(g), g.normal(9, 10), axis=2),
    "instance norm": lambda g: g.InstanceNormalization(
        g.conv(image(g), 6, 4), g.normal(4), g.normal(4)
    ),
    "depth to space": lambda g: g.DepthToSpace(g.conv(image(g), 6, 8), blocksize=2, mode="CRD"),
    "space to depth": lambda g: g.SpaceToDepth(g.input(1, 2, 6, 9), blocksize=3),
    "tile and gather": lambda g: g.Gather(
        g.Tile(image(g), [1, 2, 1, 1]), [[11, 0], [3, 3]], axis=1
    ),
    "flatten": lambda g: g.MatMul(g.Flatten(g.conv(image(g), 6, 2)), g.normal(180, 5)),
} | {
    case.__name__: case
    for case in (
        attention,
        channel_shuffle,
        focus,
        mixed_scales,
        residual,
        spelled_hard_swish,
        spelled_layer_norm,
        spelled_shuffle,
        split_and_concat,
        squeeze_and_excite,
        stepped_function,
    )
}
# These need format 2, and the cuda device leaves them to the CPU.
LATER_CASES = {
    "grid sample": lambda g: grid_sample(g, 7, 3),
    "grid sample border": lambda g: grid_sample(g, 1, 20, padding_mode="border", align_corners=1),
}
ALL_CASES = CASES | LATER_CASES


def random_step(g, values):
    """Adds a node or a few on an earlier value. Returns the result and its channels and size."""
    x, (channels, height, width) = values[g.random.integers(max(len(values) - 3, 0), len(values))]
    alike = [(name, shape[0]) for name, shape in values if shape[1:] == (height, width)]
    other, other_channels = alike[g.random.integers(len(alike))]
    count, size = int(g.random.integers(1, 24)), int(g.random.choice([1, 3]))
    half = (channels, (height + 1) // 2, (width + 1) // 2)
    window = {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [2, 2]}
    kept = (channels, height, width)
    steps = [
        lambda: (g.silu(g.conv(x, channels, count, size)), (count, height, width)),
        lambda: (g.Relu(g.conv(x, channels, channels, 3, group=channels, strides=[2, 2])), half),
        lambda: (g.Add(g.conv(other, other_channels, channels, size), x), kept),
        lambda: (g.Mul(x, g.Sigmoid(g.ReduceMean(other, axes=[1]))), kept),
        lambda: (g.Concat(x, other, axis=1), (channels + other_channels, height, width)),
        lambda: (g.Concat(x, g.Tanh(x), axis=3), (channels, height, 2 * width)),
        lambda: (g.Slice(x, [-1], [-99], [1], [-2]), ((channels + 1) // 2, height, width)),
        lambda: (g.Transpose(x, perm=[0, 2, 3, 1]), (height, width, channels)),
        lambda: (g.Reshape(x, [1, width, channels, height]), (width, channels, height)),
        lambda: (g.MaxPool(x, **window), half),
        lambda: (g.AveragePool(x, **window), half),
        lambda: (g.Resize(x, "", [1.0, 1.0, 2.0, 1.0]), (channels, 2 * height, width)),
        lambda: (g.Pad(x, [0, 1, 0, 2, 0, 0, 1, 0]), (channels + 1, height + 1, width + 2)),
        lambda: (g.Softmax(x, axis=int(g.random.integers(1, 4))), kept),
    ]
    return steps[g.random.integers(len(steps))]()


def random_graph(seed):
    """Returns the model and its input."""
    g = Graph(seed=seed)
    values = [(g.input(1, 5, 7, 10), (5, 7, 10))]
    for _ in range(12):
        values.append(random_step(g, values))
    return g.model(*(name for name, _ in values[-3:])), g.feed
