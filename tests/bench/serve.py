"""Times a request to `npu serve` beside the same model in ONNX Runtime and OpenVINO.

It needs what against_peers.py needs, and pyzmq:

    meson devenv -C build venv/bin/python ../tests/bench/serve.py

Ours is the whole round trip of a float32 tensor over loopback, as Frigate sends it. The peers' is
the network alone.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict

import cv2
import zmq
from against_peers import ROOT, SHARED, time_peers

SOURCE = SHARED / "models/yolov8n.onnx"
# Between requests, as from one camera at five frames a second. Compiling gets the rest of the time.
PERIOD = 0.2
STAGES = {"gathers": "in float", "compiled": "while it compiles", "integers": "in integers"}


def main() -> None:
    video = cv2.VideoCapture(str(ROOT / "build/vtest.avi"))
    tensors = [
        cv2.dnn.blobFromImage(video.read()[1], 1 / 255, (640, 640), swapRB=True) for _ in range(100)
    ]
    command = ["npu", "serve", "--endpoint", "tcp://127.0.0.1:*"]
    times: dict[str, list[float]] = defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as cache,
        subprocess.Popen(
            command, stderr=subprocess.PIPE, env={**os.environ, "XDG_CACHE_HOME": cache}
        ) as server,
    ):
        assert server.stderr
        client = zmq.Context().socket(zmq.REQ)
        client.connect(server.stderr.readline().split()[-1].decode())
        os.set_blocking(server.stderr.fileno(), False)

        def ask(header: dict[str, object], content: bytes) -> float:
            start = time.perf_counter()
            client.send_multipart([json.dumps(header).encode(), content])
            client.recv()
            return 1000 * (time.perf_counter() - start)

        upload = ask({"model_data": True, "model_name": SOURCE.name}, SOURCE.read_bytes())
        stage, count = "", 0
        while len(times["in integers"]) < 100:
            log = (server.stderr.read() or b"").decode()
            stage = next((name for word, name in STAGES.items() if word in log), stage)
            tensor = tensors[(count := count + 1) % len(tensors)]
            times[stage].append(ask({"shape": tensor.shape, "dtype": "float32"}, tensor.tobytes()))
            time.sleep(max(PERIOD - times[stage][-1] / 1000, 0))
        server.terminate()
    print(f"| the upload | {upload:.0f} | |")
    for stage in STAGES.values():
        print(f"| {stage} | {statistics.median(times[stage]):.1f} | {max(times[stage]):.0f} |")
    for peer, milliseconds in time_peers("yolov8n", 2).items():
        print(f"| {peer} | {milliseconds:.1f} | |")


if __name__ == "__main__":
    main()
