"""Row 6 of the faults: a binary is not tied to the version that wrote it.

The files of a released version, and the results beside them, are never written again.
"""

import hashlib
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.unknown_fields import UnknownFieldSet

from command import compile_model, lines, npu, refusal, save
from detectors import start
from graphs import Graph
from operator_cases import CASES

FOLDERS = {version: Path(__file__).parent / f"version-{version}" for version in (1, 2)}
FOLDER = FOLDERS[1]
BINARIES = [path for folder in FOLDERS.values() for path in sorted(folder.glob("*.npu"))]
MESSAGES = {
    version: message_factory.GetMessages(
        descriptor_pb2.FileDescriptorSet.FromString((folder / "schema.pb").read_bytes()).file
    )
    for version, folder in FOLDERS.items()
}


def read_as_version(version, path):
    """The description and the schedule, as the first runtime of that version sees them."""
    data = path.read_bytes()
    magic, checksum, stated, size, length = struct.unpack_from("<8sIIQQ", data)
    assert (magic, stated, size) == (b"\x89NPU\r\n\x1a\n", version, len(data))
    assert checksum == zlib.crc32(data[12:])
    model = MESSAGES[version]["npu.proto.Model"].FromString(data[32 : 32 + length])
    assert model.schedule.version == 1
    blob, first = model.schedule.bytes, -(-(32 + length) // 64) * 64
    program = data[first + blob.offset :][: blob.size]
    return model, MESSAGES[version]["npu.accelerator.proto.Program"].FromString(program)


def fields_in_use(message):
    for field, value in message.ListFields():
        yield field.full_name
        if field.message_type:
            for each in value if field.is_repeated else [value]:
                yield from fields_in_use(each)


@pytest.mark.parametrize(
    ("version", "digest"),
    [
        (1, "99bfbde72f4ca541447e162086776159547c4f4dce92431c6d9145366ab3f385"),
        (2, "e569747ec35ee7f7840e5722efdfbcda4256f90eaea47d0ea155549cba404139"),
    ],
)
def test_the_released_files_are_as_they_were(version, digest):
    paths = sorted(FOLDERS[version].iterdir())
    assert hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest() == digest


def test_the_released_files_use_every_field():
    used = set()
    for version, folder in FOLDERS.items():
        for path in folder.glob("*.npu"):
            for message in read_as_version(version, path):
                used.update(fields_in_use(message))
        kinds = MESSAGES[version].values()
        assert {
            field.full_name for kind in kinds for field in kind.DESCRIPTOR.fields
        } - used == set()


@pytest.mark.parametrize("device", ["cpu", "sim"])
@pytest.mark.parametrize("binary", BINARIES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_binary_gives_what_it_gave(binary, device, tmp_path):
    arrays = binary.with_suffix(".input.npz")
    sample = arrays.name if arrays.exists() else "picture.png"
    options = ("--device", device, "--max-detections", 4, "--multi-label", "--tensors", tmp_path)
    found = npu("run", binary.name, sample, *options, cwd=binary.parent).stdout
    got, wanted = np.load(next(tmp_path.iterdir())), np.load(binary.with_suffix(".outputs.npz"))
    assert sorted(got) == sorted(wanted)
    has_host = json.loads(npu("inspect", binary, "--json").stdout)["host_nodes"]
    # From version 2 on, a host graph may make the outputs of a model that has no host node.
    atol = 0 if binary.parent == FOLDER else 1e-5
    for key, array in wanted.items():
        np.testing.assert_allclose(got[key], array, 1e-5 if has_host else atol, atol, strict=True)
    if (boxes := binary.with_suffix(".jsonl")).exists():
        [line], [kept] = lines(found), lines(boxes.read_text())
        assert kept["detections"]
        for box, kept_box in zip(line["detections"], kept["detections"], strict=True):
            score = pytest.approx(kept_box["score"], rel=1e-5 if has_host else 0, abs=0)
            assert {key: box[key] for key in kept_box} == kept_box | {"score": score}


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_the_compiler_writes_only_what_the_first_runtime_reads(precision, person, tmp_path):
    """All but the record of the check and the thresholds for reuse, which it may skip."""
    g = Graph()
    model = g.model(*(case(g) for case in CASES.values()))
    compile_model(save(model, tmp_path), tmp_path / "m.npu", "--precision", precision)
    for message in (*read_as_version(1, person), *read_as_version(1, tmp_path / "m.npu")):
        unknown = [field.field_number for field in UnknownFieldSet(message)]
        assert unknown in ([], [12] if message.DESCRIPTOR.name == "Model" else [])
        for tensor in getattr(message, "tensors", []):
            assert [field.field_number for field in UnknownFieldSet(tensor)] in ([], [9])
            tensor.DiscardUnknownFields()
        for field, value in message.ListFields():
            for part in (value if field.is_repeated else [value]) if field.message_type else []:
                size = part.ByteSize()
                part.DiscardUnknownFields()
                assert part.ByteSize() == size


def test_plain_distances_are_not_left_to_the_first_runtime(tmp_path):
    """It would take the softmax of their one bin, and give boxes of no size."""
    g, features = start()
    boxes = [g.conv(x, 8, count) for x in features for count in (4, 3)]
    recipe = {"name": "YOLOv8", "form": "cells", "branches": [["boxes"], ["classes"]], "bins": 1}
    (tmp_path / "head.json").write_text(json.dumps(recipe))
    options = ("--head", tmp_path / "head.json")
    summary = compile_model(save(g.model(*boxes), tmp_path), tmp_path / "m.npu", *options)
    assert summary["format_version"] == 2


def test_a_released_binary_keeps_its_record_of_the_check():
    summary = json.loads(
        npu("inspect", FOLDER.with_name("version-1-check") / "checked.npu", "--json").stdout
    )
    kept = json.loads((FOLDER.with_name("version-1-check") / "checked.json").read_text())
    for key in ("accuracy", "widened_accuracy"):
        assert summary[key].pop("metric") == "boxes"
    assert {key: summary[key] for key in kept} == kept
    assert "no check is recorded" in npu("inspect", FOLDER / "yolov8.npu").stdout


def test_a_newer_binary_is_refused_with_both_versions(tmp_path):
    data = bytearray((FOLDER / "yolov8.npu").read_bytes())
    struct.pack_into("<I", data, 12, 99)
    struct.pack_into("<I", data, 8, zlib.crc32(data[12:]))
    (tmp_path / "newer.npu").write_bytes(data)
    state = json.loads(npu("doctor", "--json").stdout)
    assert (
        f"format version 99, but gst-npu {state['version']} reads up to version "
        f"{state['format_version']}"
    ) in refusal("run", tmp_path / "newer.npu", FOLDER / "picture.png")
