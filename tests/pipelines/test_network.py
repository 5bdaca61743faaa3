"""RTSP and MQTT with real servers, which go away and come back."""

import json
import signal

import pytest

from command import ROOT, launch
from services import Service, free_port

CAMERA = "videotestsrc is-live=true ! video/x-raw,format=I420,width=320,height=240,framerate=30/1"


def start_broker(port, folder, allows=True):
    settings = folder / "mosquitto.conf"
    settings.write_text(f"listener {port} 127.0.0.1\nallow_anonymous {str(allows).lower()}\n")
    broker = Service("/usr/sbin/mosquitto", "-c", settings)
    broker.wait_for("running")
    return broker


def subscribe(port):
    command = ("mosquitto_sub", "-d", "-h", "127.0.0.1", "-p", port, "-t", "yard/gate")
    subscriber = Service("stdbuf", "-oL", *command)
    subscriber.wait_for("SUBACK")
    return subscriber


def test_rtsp_in_outlives_its_server(person):
    port = free_port()
    server = (ROOT / "pipelines/rtsp_out.py", person, "--port", port)
    with Service(ROOT / "pipelines/rtsp-in", person, f"rtsp://127.0.0.1:{port}/video") as client:
        for _ in range(2):
            client.wait_for("ERROR")
            with Service(*server, env={"SOURCE": CAMERA}):
                assert json.loads(client.wait_for("source_pts"))["width"] == 320
        client.stop(signal.SIGINT)


def test_mqtt_outlives_its_broker(person, tmp_path):
    port = free_port()
    command = (ROOT / "pipelines/headless", person, f"mqtt://127.0.0.1:{port}/yard/gate")
    loud = {"SOURCE": f"{CAMERA} ! npuexport ! identity"}
    with Service(*command, env=loud) as camera:
        frames = []
        for _ in range(2):
            camera.wait_for(f'"frame":{frames[-1] + 40 if frames else 10},')
            with start_broker(port, tmp_path), subscribe(port) as subscriber:
                frames.append(json.loads(subscriber.wait_for('"frame"'))["frame"])
        assert frames[0] < frames[1]
        assert camera.stop(signal.SIGINT) == 0


def export_to(location, count):
    pipeline = f"videotestsrc num-buffers={count} ! npuexport location={location} ! fakesink"
    return Service("gst-launch-1.0", *pipeline.split())


def test_mqtt_delivers_every_line_in_order(tmp_path):
    port = free_port()
    with (
        start_broker(port, tmp_path),
        subscribe(port) as subscriber,
        export_to(f"mqtt://127.0.0.1:{port}/yard/gate", 50),
    ):
        assert [json.loads(subscriber.wait_for('"frame"'))["frame"] for _ in range(50)] == [
            *range(50)
        ]


def test_mqtt_counts_what_a_refusing_broker_loses(tmp_path):
    port = free_port()
    location = f"mqtt://me:secret@127.0.0.1:{port}/yard/gate"
    with start_broker(port, tmp_path, allows=False), export_to(location, 400) as camera:
        assert "not authorised" in camera.wait_for("is away")
        camera.wait_for("Got EOS")
        assert "400 of 400 lines were dropped" in "".join(camera.seen)
        assert "secret" not in "".join(camera.seen)


@pytest.mark.parametrize(
    "location", ["mqtt://127.0.0.1", "mqtt://127.0.0.1/a/+", "mqtts://127.0.0.1/a"]
)
def test_a_bad_mqtt_address_is_refused(location):
    done = launch(f"videotestsrc ! npuexport location={location} ! fakesink", status=(1, 255))
    assert "HOST[:PORT]/TOPIC" in done.stderr
