"""RTSP and MQTT with real servers, which go away and come back."""

import getpass
import json
import os
import re
import signal
import subprocess

import pytest

from command import ROOT, call
from services import PATIENCE, Service, free_port

CAMERA = "videotestsrc is-live=true ! video/x-raw,format=I420,width=320,height=240,framerate=30/1"


def start_broker(port, folder, rules="allow_anonymous true"):
    settings = folder / "mosquitto.conf"
    settings.write_text(f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\n{rules}\n")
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
        for _ in range(2):
            camera.wait_for("is away")
            with start_broker(port, tmp_path), subscribe(port) as subscriber:
                while not camera.lines.empty():
                    camera.lines.get()
                now = json.loads(camera.wait_for('{"frame"'))["frame"]
                subscriber.wait_for(f'"frame":{now + 30},')
        assert camera.stop(signal.SIGINT) == 0


def test_rtsp_in_ends_on_sigterm_with_its_pipeline(person):
    port = free_port()
    serving = (ROOT / "pipelines/rtsp_out.py", person, "--port", port)
    with Service(*serving, env={"SOURCE": CAMERA}) as server:
        url = server.wait_for("rtsp://").strip()
        with Service(ROOT / "pipelines/rtsp-in", person, url) as client:
            client.wait_for('"frame"')
            client.process.terminate()
            assert client.process.wait(PATIENCE) == 0
            with pytest.raises(ProcessLookupError):
                os.killpg(client.process.pid, 0)


def export_line(location, count, is_live=False):
    return (
        f"videotestsrc is-live={is_live} num-buffers={count} ! video/x-raw,width=16,height=16"
        f" ! npuexport location={location} ! fakesink"
    )


def export(*arguments, status=0, env=None, before=(), **options):
    """All that gst-launch-1.0 says."""
    words = export_line(*arguments, **options).split()
    done = call(*before, "gst-launch-1.0", "-v", *words, status=status, env=env)
    return done.stdout + done.stderr


def test_mqtt_delivers_every_line_of_a_file_in_order(tmp_path):
    port = free_port()
    with start_broker(port, tmp_path), subscribe(port) as subscriber:
        export(f"MQTT://127.0.0.1:{port}/yard/gate", 900)
        frames = [json.loads(subscriber.wait_for('"frame"'))["frame"] for _ in range(900)]
    assert frames == [*range(900)]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("allow_anonymous false", "not authorised"),
        ("allow_anonymous true\nacl_file {}/acl", "refuses lines"),
        ("allow_anonymous true\nmax_packet_size 60", "refuses lines"),
    ],
)
def test_mqtt_counts_what_a_refusing_broker_loses(rules, words, tmp_path):
    port = free_port()
    location = f"mqtt://me:secret@127.0.0.1:{port}/yard/gate"
    (tmp_path / "acl").write_text("topic read #\n")
    with start_broker(port, tmp_path, rules.format(tmp_path)):
        for count, is_live, status in ((400, False, 1), (10, True, 0)):
            said = export(location, count, is_live=is_live, status=status)
            assert words in said
            assert f"{count} of {count} lines were dropped" in said
            assert "secret" not in said


def test_mqtt_counts_the_lines_that_wait_when_it_is_stopped():
    line = export_line(f"mqtt://127.0.0.1:{free_port()}/a", -1, is_live=True)
    with Service("gst-launch-1.0", *line.split(), env={"GST_DEBUG": "npu:2"}) as camera:
        camera.wait_for("is away")
        camera.stop(signal.SIGINT)
        assert re.search(r"(\d+) of \1 lines", camera.wait_for("lines were dropped"))


def test_headless_says_when_it_cannot_publish(person):
    source = {"SOURCE": "videotestsrc is-live=true num-buffers=10"}
    done = call(
        ROOT / "pipelines/headless", person, f"mqtt://127.0.0.1:{free_port()}/a", env=source
    )
    assert "is away" in done.stderr
    assert "10 of 10 lines were dropped" in done.stderr


def test_mqtt_tries_every_address_of_a_host(tmp_path):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode != 0:
        pytest.skip("needs a mount namespace")
    port = free_port()
    (tmp_path / "hosts").write_text("::1 broker\n127.0.0.2 broker\n127.0.0.1 broker\n")
    script = f'mount --bind {tmp_path}/hosts /etc/hosts && exec "$@"'
    with start_broker(port, tmp_path), subscribe(port) as subscriber:
        export(
            f"mqtt://broker:{port}/yard/gate",
            1,
            before=("unshare", "-rm", "sh", "-c", script, "sh"),
        )
        subscriber.wait_for('"frame"')


def test_an_mqtt_password_may_stay_off_the_command_line(tmp_path):
    port = free_port()
    call("mosquitto_passwd", "-c", "-b", tmp_path / "users", "me", "s3 cr@t")
    (tmp_path / "password").write_text("s3 cr@t\r\n")
    location = f"mqtt://me@127.0.0.1:{port}/yard/gate"
    with start_broker(port, tmp_path, f"password_file {tmp_path}/users"):
        export(location, 1, env={"NPU_MQTT_PASSWORD": "s3 cr@t"})
        export(f"{location} password-file={tmp_path}/password", 1)
        export(location.replace("me@", "me:s3%20cr%40t@"), 1)
        assert "not authorised" in export(location, 1, status=1)


@pytest.mark.parametrize(
    "location",
    [
        *(f"{scheme}://me:secret@HOST/a" for scheme in ("mqtt", "MQTT", "tcp", "ssl", "mqtts")),
        *("me:secret@HOST/a", "mqtt:/me:secret@HOST/a", "mqtt://me:x@secret@HOST/a"),
    ],
)
def test_a_password_shows_nowhere(location, tmp_path):
    location = location.replace("HOST", f"127.0.0.1:{free_port()}")
    said = export(
        location,
        1,
        status=(1, 255),
        env={"GST_DEBUG_DUMP_DOT_DIR": str(tmp_path), "GST_DEBUG": "npu:6"},
    )
    dumps = [path.read_text() for path in tmp_path.iterdir()]
    assert dumps
    assert "secret" not in said + "".join(dumps)


@pytest.mark.parametrize(
    "location",
    ["mqtt://127.0.0.1", "mqtt://127.0.0.1/a/+", "mqtts://127.0.0.1/a", "tcp://127.0.0.1/a"],
)
def test_a_bad_mqtt_address_is_refused(location):
    assert "HOST[:PORT]/TOPIC" in export(location, 1, status=(1, 255))
