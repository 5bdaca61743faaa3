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
from graphs import Graph
from operator_cases import CASES

FOLDER = Path(__file__).parent / "version-1"
NAMES = sorted(path.stem for path in FOLDER.glob("*.npu"))
SCHEMA = descriptor_pb2.FileDescriptorSet.FromString((FOLDER / "schema.pb").read_bytes())
MESSAGES = message_factory.GetMessages(SCHEMA.file)


def read_as_version_1(path):
    """The description and the schedule, as the first runtime sees them."""
    data = path.read_bytes()
    magic, checksum, version, size, length = struct.unpack_from("<8sIIQQ", data)
    assert (magic, version, size) == (b"\x89NPU\r\n\x1a\n", 1, len(data))
    assert checksum == zlib.crc32(data[12:])
    model = MESSAGES["npu.proto.Model"].FromString(data[32 : 32 + length])
    assert model.schedule.version == 1
    blob, start = model.schedule.bytes, -(-(32 + length) // 64) * 64
    program = data[start + blob.offset :][: blob.size]
    return model, MESSAGES["npu.accelerator.proto.Program"].FromString(program)


def fields_in_use(message):
    for field, value in message.ListFields():
        yield field.full_name
        if field.message_type:
            for each in value if field.is_repeated else [value]:
                yield from fields_in_use(each)


def test_the_released_files_are_as_they_were():
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(FOLDER.iterdir())))
    assert digest.hexdigest() == "99bfbde72f4ca541447e162086776159547c4f4dce92431c6d9145366ab3f385"


def test_the_released_files_use_every_field():
    used = {
        field
        for name in NAMES
        for message in read_as_version_1(FOLDER / f"{name}.npu")
        for field in fields_in_use(message)
    }
    fields = {field.full_name for kind in MESSAGES.values() for field in kind.DESCRIPTOR.fields}
    assert fields - used == set()


@pytest.mark.parametrize("device", ["cpu", "sim"])
@pytest.mark.parametrize("name", NAMES)
def test_a_released_binary_gives_what_it_gave(name, device, tmp_path):
    sample = f"{name}.input.npz" if (FOLDER / f"{name}.input.npz").exists() else "picture.png"
    command = (
        "run",
        f"{name}.npu",
        sample,
        "--device",
        device,
        "--max-detections",
        4,
        "--multi-label",
    )
    found = npu(*command, "--tensors", tmp_path, cwd=FOLDER).stdout
    got, wanted = np.load(next(tmp_path.iterdir())), np.load(FOLDER / f"{name}.outputs.npz")
    assert sorted(got) == sorted(wanted)
    has_host = json.loads(npu("inspect", FOLDER / f"{name}.npu", "--json").stdout)["host_nodes"]
    for key, array in wanted.items():
        np.testing.assert_allclose(got[key], array, rtol=1e-5 if has_host else 0, strict=True)
    if (boxes := FOLDER / f"{name}.jsonl").exists():
        [line], [kept] = lines(found), lines(boxes.read_text())
        assert kept["detections"]
        for box, kept_box in zip(line["detections"], kept["detections"], strict=True):
            score = pytest.approx(kept_box["score"], rel=1e-5 if has_host else 0, abs=0)
            assert {key: box[key] for key in kept_box} == kept_box | {"score": score}


@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_the_compiler_writes_only_what_the_first_runtime_reads(precision, person, tmp_path):
    """All but field 12 of the description, the record of the check, which it may skip."""
    g = Graph()
    model = g.model(*(case(g) for case in CASES.values()))
    compile_model(save(model, tmp_path), tmp_path / "m.npu", "--precision", precision)
    for message in (*read_as_version_1(person), *read_as_version_1(tmp_path / "m.npu")):
        unknown = [field.field_number for field in UnknownFieldSet(message)]
        assert unknown in ([], [12] if message.DESCRIPTOR.name == "Model" else [])
        for field, value in message.ListFields():
            for part in (value if field.is_repeated else [value]) if field.message_type else []:
                size = part.ByteSize()
                part.DiscardUnknownFields()
                assert part.ByteSize() == size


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
