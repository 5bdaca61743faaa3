"""MQTT with a real broker, which goes away and comes back."""

import json
import re
import signal
import subprocess
import time

import pytest

from command import ROOT, call, lines
from services import Service, free_port, start_broker, subscribe

CAMERA = "videotestsrc is-live=true ! video/x-raw,format=I420,width=320,height=240,framerate=30/1"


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
        ("allow_anonymous true\nmax_packet_size 95", "refuses lines"),
    ],
)
def test_mqtt_counts_what_a_refusing_broker_loses(rules, words, tmp_path):
    port = free_port()
    location = f"mqtt://me:secret@127.0.0.1:{port}/yard/gate stream=a-name-that-fills-the-line"
    (tmp_path / "acl").write_text("topic read #\n")
    with start_broker(port, tmp_path, rules.format(tmp_path)):
        for count, is_live, status in ((400, False, 1), (10, True, 0)):
            said = export(location, count, is_live=is_live, status=status)
            assert re.search(f"{count} of {count} lines were dropped: .*{words}", said)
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
    ["mqtt://127.0.0.1", "mqtt://127.0.0.1/a/+", "ws://127.0.0.1/a", "tcp://127.0.0.1/a"],
)
def test_a_bad_mqtt_address_is_refused(location):
    assert "HOST[:PORT]/TOPIC" in export(location, 1, status=(1, 255))


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Each certificate is its own authority. "broker" names localhost, and so does "impostor"."""
    folder = tmp_path_factory.mktemp("keys")
    for name, host in {"broker": "localhost", "impostor": "localhost", "other": "other"}.items():
        call(
            *("openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", f"/CN={host}"),
            *("-addext", f"subjectAltName=DNS:{host}"),
            *("-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem"),
        )
    return folder


def tls_rules(keys, name):
    return f"allow_anonymous true\ncertfile {keys}/{name}.pem\nkeyfile {keys}/{name}.key\n"


def test_tls_with_a_certificate_on_each_side(keys, tmp_path):
    port, plain = free_port(), free_port()
    rules = tls_rules(keys, "broker") + f"cafile {keys}/other.pem\nrequire_certificate true\n"
    location = f"mqtts://localhost:{port}/yard/gate ca-file={keys}/broker.pem"
    with (
        start_broker(port, tmp_path, f"{rules}listener {plain} 127.0.0.1"),
        subscribe(plain) as subscriber,
    ):
        export(location, 1, status=1)
        export(f"{location} certificate-file={keys}/other.pem key-file={keys}/other.key", 3)
        assert [json.loads(subscriber.wait_for('"frame"'))["frame"] for _ in range(3)] == [0, 1, 2]


def test_tls_trusts_the_systems_authorities_by_default(keys, tmp_path):
    port = free_port()
    with start_broker(port, tmp_path, tls_rules(keys, "broker")):
        export(f"mqtts://localhost:{port}/a", 3, env={"SSL_CERT_FILE": f"{keys}/broker.pem"})


@pytest.mark.parametrize(
    ("shown", "trusted"), [("impostor", "broker"), ("other", "other"), ("broker", None)]
)
def test_a_wrong_certificate_is_refused(shown, trusted, keys, tmp_path):
    port = free_port()
    options = f" ca-file={keys}/{trusted}.pem" if trusted else ""
    with start_broker(port, tmp_path, tls_rules(keys, shown)) as broker:
        said = export(f"mqtts://localhost:{port}/a{options}", 3, status=1)
        assert not any("New client connected" in line for line in list(broker.lines.queue))
    assert "verif" in said
    assert "3 of 3 lines were dropped" in said


def test_certificates_without_tls_are_refused(keys):
    location = f"mqtt://127.0.0.1:{free_port()}/a ca-file={keys}/broker.pem"
    assert "would not use TLS" in export(location, 1, status=(1, 255))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_the_status_tells_when_a_camera_has_gone(how, tmp_path):
    port = free_port()
    line = export_line(f"mqtt://127.0.0.1:{port}/yard/gate", -1, is_live=True)
    with (
        start_broker(port, tmp_path),
        subscribe(port, topic="yard/gate/status") as subscriber,
        Service("gst-launch-1.0", *line.split()) as camera,
    ):
        subscriber.wait_for("online")
        camera.stop(how)
        subscriber.wait_for("offline")
        with subscribe(port, topic="yard/gate/status") as late:
            late.wait_for("offline")


def counting_line(shapes="lines=gate=0.5,0,0.5,1"):
    """A toy model finds other things in black than in white, so there are events all the time."""
    return (
        "videotestsrc is-live=true pattern=blink ! video/x-raw,width=12,height=8,framerate=200/1"
        f" ! npuinfer model-file={ROOT}/tests/format/version-1/yolov8.npu ! npunms max-detections=2"
        f" ! nputrack min-hits=1 memory=0 weak-threshold=1 ! npuevents {shapes}"
    )


def test_no_event_is_lost_or_doubled_over_a_brokers_restarts(tmp_path):
    port, log = free_port(), tmp_path / "log.jsonl"
    rules = "allow_anonymous true\nmax_queued_messages 0\npersistence true\n"
    rules += f"persistence_location {tmp_path}/"
    session = ("-c", "-i", "recorder", "-q", 2)
    with start_broker(port, tmp_path, rules) as broker:
        subscribe(port, *session).stop()
        broker.stop(signal.SIGTERM)
    line = (
        f"{counting_line()} ! npuexport when=events location={log}"
        f" ! npuexport when=events location=mqtt://127.0.0.1:{port}/yard/gate ! fakesink"
    )
    with Service("gst-launch-1.0", "-e", *line.split()) as camera:
        for restart in range(6):
            camera.wait_for("is away")
            with start_broker(port, tmp_path, rules) as broker:
                broker.wait_for("New client connected")
                # The first ones come while the lines that have waited are on their way.
                time.sleep(restart / 200 if restart < 5 else 1)
                if restart == 5:
                    assert camera.stop(signal.SIGINT) == 0
                broker.stop(signal.SIGTERM)
    wanted = [line["frame"] for line in lines(log.read_text())]
    assert len(wanted) > 100
    with start_broker(port, tmp_path, rules):
        receive = ("mosquitto_sub", "-h", "127.0.0.1", "-p", port, "-t", "yard/gate", *session)
        received = lines(call(*receive, "-W", 3, status=(0, 27)).stdout)
    assert [line["frame"] for line in received] == wanted


def test_home_assistant_finds_counts_and_zones(tmp_path):
    port = free_port()
    shapes = "lines=Tür/#=0.5,0,0.5,1 zones=all=0,0,1,0,1,1,0,1"
    line = f"{counting_line(shapes)} ! npuexport location=mqtt://127.0.0.1:{port}/yard/gate"
    with (
        start_broker(port, tmp_path),
        subscribe(port) as subscriber,
        Service("gst-launch-1.0", *line.split(), "home-assistant=true", "!", "fakesink"),
    ):
        subscriber.wait_for('"enter"')
        receive = ("mosquitto_sub", "-h", "127.0.0.1", "-p", port, "-t", "#", "-v", "-W", 2)
        rows = call(*receive, "--retained-only", status=(0, 27)).stdout.splitlines()
    retained = dict(row.split(" ", 1) for row in rows)
    sensors = {}
    for topic in retained:
        if re.fullmatch(r"homeassistant/(binary_)?sensor/[\w-]+/[\w-]+/config", topic, re.ASCII):
            config = json.loads(retained[topic])
            assert retained[config["availability_topic"]] == "online"
            sensors[config["name"]] = retained[config["state_topic"]]
    assert (sensors.pop("camera"), sensors.pop("all occupied")) == ("ON", "ON")
    assert sorted(sensors) == ["Tür/# left", "Tür/# right", "all inside"]
    assert all(value.isdigit() for value in sensors.values())
