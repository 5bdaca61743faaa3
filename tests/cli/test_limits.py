"""Past a limit, a refusal takes little work and little memory. Models reach no other folder."""

import struct
import time
import zlib

import numpy as np
import onnx
import pytest
from onnx import helper

from command import ROOT, call, compile_model, refusal, save
from graphs import Graph

DETECTOR = ROOT / "tests/format/version-1/yolov8.npu"


def capped_refusal(*words):
    """The cap is on processor time, which a busy machine does not change."""
    start = time.monotonic()
    message = call("prlimit", "--cpu=2", f"--as={1 << 30}", "npu", *words, status=1).stderr
    print(f"refused in {time.monotonic() - start:.2f} s: {message.splitlines()[-2][:150]}")
    assert message.splitlines()[-1].startswith("  ")
    return message


def field(number, data):
    """Of protobuf. One that is added to a message's bytes is merged into it."""
    size, length = len(data), b""
    while size >= 128:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([8 * number + 2]) + length + bytes([size]) + data


def sparse_file(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def one_node(build=lambda g, x: g.Relu(x)):
    g = Graph()
    return g.model(build(g, g.input(1)))


def nested(depth):
    node = helper.make_node("Relu", ["x0"], ["y0"])
    for level in range(depth):
        result = [helper.make_tensor_value_info(f"y{level}", 1, [1])]
        plain = helper.make_graph([helper.make_node("Neg", ["x0"], [f"y{level}"])], "b", [], result)
        inner = helper.make_graph([node], "a", [], result)
        node = helper.make_node(
            "If", ["x1"], [f"y{level + 1}"], then_branch=inner, else_branch=plain
        )
    g = Graph()
    g.input(1)
    g.input(value=np.array(True))
    g.nodes.append(node)
    return g.model(f"y{depth}")


def with_functions(body, count=40):
    """The model calls f0, and `body` makes each function's nodes from a call of the next."""
    model = one_node(lambda g, x: g.f0(x, domain="own"))
    for i in range(count):

        def call_next(source, target, i=i):
            is_last = i + 1 == count
            return helper.make_node(
                "Relu" if is_last else f"f{i + 1}",
                [source],
                [target],
                domain="" if is_last else "own",
            )

        model.functions.append(
            helper.make_function("own", f"f{i}", ["a"], ["b"], body(call_next), model.opset_import)
        )
    return model


def in_branch(node):
    branch = helper.make_graph([node], "g", [], [onnx.ValueInfoProto(name=node.output[0])])
    return helper.make_node("If", ["a"], ["b"], then_branch=branch)


def megabyte():
    return helper.make_node(
        "Constant", [], ["c"], value=onnx.numpy_helper.from_array(np.zeros(1 << 18, "f"))
    )


def with_sparse_weight():
    model = one_node(lambda g, x: g.Add(x, "s"))
    values, places = helper.make_tensor("s", 1, [1], [1]), helper.make_tensor("i", 7, [1], [0])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [1 << 29]))
    return model


MODELS = {
    "nodes": (
        lambda: one_node().SerializeToString() + field(7, field(1, b"") * 100_000),
        "100,000 nodes",
    ),
    "millions of nodes": (
        lambda: one_node().SerializeToString() + field(7, field(1, b"") * 30_000_000),
        "100,000 nodes",
    ),
    "parts": (
        lambda: one_node().SerializeToString() + field(7, field(5, b"") * 30_000_000),
        "2^22",
    ),
    "nesting": (lambda: nested(17), "more than 16 deep"),
    "calls": (
        lambda: with_functions(lambda call: [call("a", "t"), call("t", "b")]),
        "100,000 nodes",
    ),
    "nesting by calls": (
        lambda: with_functions(lambda call: [in_branch(call("a", "t"))]),
        "more than 16 deep",
    ),
    "weights by calls": (
        lambda: with_functions(lambda call: [megabyte(), call("a", "t"), call("t", "b")], 12),
        "128 MiB",
    ),
    "tensor": (lambda: one_node(lambda g, x: g.Expand(x, [(1 << 28) + 1])), "2^28"),
    "computed tensor": (lambda: one_node(lambda g, x: g.Expand(x, g.Abs([1 << 30]))), "2^28"),
    "sparse tensor": (with_sparse_weight, "2^28"),
}


@pytest.mark.parametrize("case", MODELS)
def test_a_model_past_a_limit(case, tmp_path):
    make, words = MODELS[case]
    model = make()
    (tmp_path / "m.onnx").write_bytes(
        model if isinstance(model, bytes) else model.SerializeToString()
    )
    assert words in capped_refusal("compile", tmp_path / "m.onnx", "-o", tmp_path / "m.npu")


def test_a_model_at_the_limit_of_nesting(tmp_path):
    assert compile_model(save(nested(16), tmp_path), tmp_path / "m.npu")["host_nodes"]


def test_files_past_their_size(tmp_path):
    compile_it = ("compile", save(one_node(), tmp_path), "-o", tmp_path / "m.npu")
    for name in ("huge.onnx", "huge.npu"):
        assert "2 GiB" in capped_refusal("inspect", sparse_file(tmp_path / name, 1 << 31))
    assert "2 GiB" in capped_refusal("run", DETECTOR, sparse_file(tmp_path / "a.jpg", 1 << 31))
    for option in ("--labels", "--script", "--target"):
        text = sparse_file(tmp_path / "text", (16 << 20) + 1)
        assert "16 MiB" in capped_refusal(*compile_it, option, text)


def test_a_binary_of_too_many_parts(tmp_path):
    description = field(4, b"") * 30_000_000
    body = description + bytes(-(32 + len(description)) % 64)
    body = struct.pack("<IQQ", 1, 32 + len(body), len(description)) + body
    (tmp_path / "m.npu").write_bytes(
        b"\x89NPU\r\n\x1a\n" + struct.pack("<I", zlib.crc32(body)) + body
    )
    assert "2^22 parts" in capped_refusal("inspect", tmp_path / "m.npu")


def png_of(side):
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(9999)),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each))
        for each in chunks
    )


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.png", png_of(16385)),
        ("b.png", png_of(99999)),
        ("a.ppm", b"P6 20000 20000 255\n"),
        ("a.mp4", None),
    ],
    ids=["png", "png past OpenCV's limit", "ppm", "mp4"],
)
def test_a_picture_past_the_limit(name, data, tmp_path):
    if data is None:
        line = f"videotestsrc num-buffers=1 ! jpegenc ! qtmux ! filesink location={tmp_path / name}"
        call("gst-launch-1.0", "-q", *line.split())
        data = (tmp_path / name).read_bytes()
        data = data.replace(struct.pack(">HH", 320, 240), struct.pack(">HH", 20000, 20000))
    (tmp_path / name).write_bytes(data)
    assert "more than 2^28" in capped_refusal("run", DETECTOR, tmp_path / name)


def with_external_weight(folder, location, size=1):
    folder.mkdir(exist_ok=True)
    model = one_node(lambda g, x: g.Add(x, [1.0]))
    weight = model.graph.initializer[0]
    onnx.external_data_helper.set_external_data(weight, str(location), 0, 4 * size)
    weight.ClearField("raw_data")
    weight.dims[0] = size
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


def test_external_weights_past_their_size(tmp_path):
    sparse_file(tmp_path / "w", 1 << 31)
    assert "2 GiB" in capped_refusal("inspect", with_external_weight(tmp_path, "w", 1 << 29))


@pytest.mark.parametrize("location", ["../secret", "sub/../../secret", "link", "up/secret", None])
def test_external_weights_stay_in_the_models_folder(location, tmp_path):
    (tmp_path / "secret").write_bytes(bytes(4))
    path = with_external_weight(tmp_path / "model", location or tmp_path / "secret")
    (path.parent / "link").symlink_to("../secret")
    (path.parent / "up").symlink_to("..")
    assert "outside the model's folder" in refusal("inspect", path)


def test_external_weights_may_be_linked_as_in_a_model_cache(tmp_path):
    blob = with_external_weight(tmp_path / "blobs", "weights")
    (tmp_path / "blobs/1234").write_bytes(bytes(4))
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to(blob)
    (tmp_path / "snapshot/weights").symlink_to("../blobs/1234")
    assert compile_model(tmp_path / "snapshot/model.onnx", tmp_path / "m.npu")["outputs"]
