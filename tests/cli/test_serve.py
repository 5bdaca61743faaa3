"""npu serve, with a client that is written from Frigate's protocol."""

import json
import random
import signal
import time

import cv2
import numpy as np
import onnx
import pytest

from command import ROOT, lines, npu, refusal
from detectors import HEIGHT, WIDTH, write_yolov8
from frigate import Client, Server, to_boxes, to_tensor
from judges import agreement
from services import PATIENCE


@pytest.fixture(scope="module")
def scenes():
    coarse = np.random.default_rng(0).integers(0, 256, (120, 4, 6, 3), np.uint8)
    return [cv2.resize(each, (WIDTH, HEIGHT)) for each in coarse]


@pytest.fixture
def model(tmp_path):
    return write_yolov8(tmp_path / "model.onnx")


def test_every_layout_gives_the_boxes_of_npu_run(person, frames, tmp_path):
    bgr = cv2.resize(cv2.imread(str(frames / "03.png")), (640, 480))
    cv2.imwrite(str(tmp_path / "a.png"), bgr)
    wanted = lines(npu("run", person, tmp_path / "a.png").stdout)[0]["detections"]
    rgb = bgr[..., ::-1]
    with Server(person, endpoint=f"ipc://{tmp_path}/socket") as server:
        client = Client(server.endpoint)
        assert client.has("person.onnx")
        for tensor in (to_tensor(rgb), rgb[None], np.float32(rgb[None]), rgb[:, :, None]):
            found = to_boxes(client.detect(tensor), 640, 480)
            assert len(found) == len(wanted) > 2
            for got, box in zip(found, wanted, strict=True):
                assert [got["score"], *got["box"]] == pytest.approx(
                    [box["score"], *box["box"]], abs=0.011
                )
        assert server.stop(signal.SIGTERM) == 0


def test_it_calibrates_itself_on_the_requests_of_several_clients(model, scenes, cache):
    with Server() as server:
        clients = [Client(server.endpoint).shake_hands(model) for _ in range(2)]

        def detect_all():
            tensors = map(to_tensor, scenes)
            return [clients[i % 2].detect(each) for i, each in enumerate(tensors)]

        first = detect_all()
        deadline = time.monotonic() + PATIENCE
        while not any("integers" in line for line in list(server.lines.queue)):
            assert time.monotonic() < deadline
            detect_all()
        last = detect_all()
    assert not np.array_equal(first, last)
    assert agreement(*([to_boxes(x, 480, 320) for x in run] for run in (last, first))) > 85
    assert [path.suffix for path in cache.iterdir()] == [".npu"]


def test_a_new_model_under_an_old_name_is_never_answered_by_the_old_one(model, scenes):
    tensor = to_tensor(scenes[0])
    with Server() as server:
        early = Client(server.endpoint).shake_hands(model)
        old = early.detect(tensor)
        assert early.has(model.name)
        late = Client(server.endpoint).shake_hands(write_yolov8(model, 1))
        assert not np.array_equal(late.detect(tensor), old)
        assert np.array_equal(late.detect(tensor), early.detect(tensor))
        assert late.upload(model.name, b"\x08\x08 damaged")["model_loaded"] is False
        assert "no model" in late.detect(tensor)["error"]


def test_a_name_is_never_a_path(model, tmp_path):
    with Server() as server:
        client = Client(server.endpoint)
        assert not client.has(str(model))
        assert client.upload(str(tmp_path / "written.onnx"), model.read_bytes())["model_saved"]
        split = tmp_path / "split.onnx"
        onnx.save(onnx.load(model), split, save_as_external_data=True, size_threshold=0)
        assert "given as bytes" in client.upload(str(split), split.read_bytes())["error"]
    assert not (tmp_path / "written.onnx").exists()


def damage(chance, header, tensor, model):
    text = bytearray(json.dumps(header).encode())
    strange = [None, -1, 2**70, 1e400, "x" * 5000, [], [[1]], [1, 3, 2**31, 2**31], {}, "float64"]
    match chance.randrange(7):
        case 0:
            text[chance.randrange(len(text))] = chance.randrange(256)
            return [bytes(text), tensor[:-1]]
        case 1:
            return [chance.randbytes(chance.randrange(100)) for _ in range(chance.randint(1, 5))]
        case 2:
            return [header | {chance.choice(["shape", "dtype"]): chance.choice(strange)}, tensor]
        case 3:
            return [header, tensor[: chance.randrange(len(tensor))]]
        case 4:
            return [header, b"\xff" * len(tensor)]
        case 5:
            return [b"[" * chance.randrange(1, 9000)]
    cut = model[: chance.randrange(len(model) - 50)]
    return [{"model_data": True, "model_name": chance.choice(["a", "../a", "\ud800", 5])}, cut]


def test_it_outlives_ten_thousand_damaged_messages(model, scenes, tmp_path):
    binary, tensor = tmp_path / "model.npu", to_tensor(scenes[0])
    npu("compile", model, "-o", binary, "--force")
    header, chance = {"shape": tensor.shape, "dtype": "float32"}, random.Random(0)
    with Server(binary) as server:
        steady = Client(server.endpoint)
        wanted, sizes = steady.detect(tensor), []
        for index in range(10_000):
            if index % 5 == 0:
                client = Client(server.endpoint)
            parts = damage(chance, header, tensor.tobytes(), model.read_bytes())
            assert "error" in client.send(*parts)
            assert client.has("model.onnx")
            sizes.append(server.resident_mib())
        assert np.array_equal(steady.detect(tensor), wanted)
        assert server.lines.qsize() < 30
    print(f"{sizes[1000]:.1f} MiB after 1,000 messages, and {sizes[-1]:.1f} after all")
    assert sizes[-1] < sizes[1000] + 2


def test_it_refuses_what_it_cannot_serve(tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "no socket" in refusal("serve", "--endpoint", f"ipc://{tmp_path}/notes")
    assert (tmp_path / "notes").read_text() == "mine"
    endpoint = ("--endpoint", f"ipc://{tmp_path}/socket")
    assert "no objects" in refusal("serve", *endpoint, ROOT / "tests/format/version-2/depth.npu")
    with Server() as server:
        assert "in use" in refusal("serve", "--endpoint", server.endpoint)
    assert "tcp://127.0.0.1:5555" in npu("serve", "--help").stdout
