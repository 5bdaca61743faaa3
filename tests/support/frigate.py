"""A client of Frigate's detector protocol, and a server for it."""

import json

import numpy as np
import zmq

from services import PATIENCE, Service


class Server(Service):
    def __init__(self, *options, endpoint="tcp://127.0.0.1:*"):
        super().__init__("npu", "serve", "--endpoint", endpoint, *options)
        self.endpoint = self.wait_for("listening at ").split()[-1]


class Client:
    def __init__(self, endpoint):
        self.socket = zmq.Context.instance().socket(zmq.REQ)
        self.socket.rcvtimeo, self.socket.linger = 1000 * PATIENCE, 0
        self.socket.connect(endpoint)

    def send(self, header, *parts):
        first = header if isinstance(header, bytes) else json.dumps(header).encode()
        self.socket.send_multipart([first, *parts])
        [answer] = self.socket.recv_multipart()
        if len(answer) == 20 * 6 * 4:
            return np.frombuffer(answer, np.float32).reshape(20, 6)
        return json.loads(answer)

    def has(self, name):
        answer = self.send({"model_request": True, "model_name": name})
        return answer["model_available"] and answer["model_loaded"]

    def upload(self, name, content):
        return self.send({"model_data": True, "model_name": name}, content)

    def shake_hands(self, path):
        if not self.has(path.name):
            answer = self.upload(path.name, path.read_bytes())
            assert (answer["model_saved"], answer["model_loaded"]) == (True, True), answer
        return self

    def detect(self, tensor):
        header = {"shape": tensor.shape, "dtype": tensor.dtype.name, "model_type": "yologeneric"}
        return self.send(header, tensor.tobytes())


def to_tensor(rgb):
    return np.float32(rgb).transpose(2, 0, 1)[None] / 255


def to_boxes(rows, width, height):
    """As the detections of JSON Lines."""
    scaled = rows[rows[:, 1] > 0].astype(float) * (1, 1, height, width, height, width)
    return [
        {"class": int(kind), "score": score, "box": [left, top, right - left, bottom - top]}
        for kind, score, top, left, bottom, right in scaled
    ]
