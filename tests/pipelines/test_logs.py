"""npuexport loses no line, and spoils no file."""

import signal
import subprocess
import time

import pytest

from command import call, launch, lines
from services import PATIENCE, Service

SMALL = "video/x-raw,width=64,height=48,framerate=100/1"


def camera(count):
    return f"videotestsrc is-live=true num-buffers={count} ! {SMALL}"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def count_lines(path):
    return path.read_text().count("\n") if path.exists() else 0


def test_a_camera_that_is_restarted_keeps_its_log(tmp_path):
    log = tmp_path / "log.jsonl"
    for _ in range(2):
        launch(f"{camera(3)} ! npuexport location={log} ! fakesink")
    assert [line["frame"] for line in lines(log.read_text())] == [0, 1, 2] * 2


def test_two_processes_share_a_log(tmp_path):
    log = tmp_path / "log.jsonl"
    with Service(
        "gst-launch-1.0",
        "-e",
        *f"{camera(-1)} ! npuexport stream=a location={log} ! fakesink".split(),
    ) as first:
        wait_until(lambda: count_lines(log))
        launch(
            f"videotestsrc num-buffers=500 ! {SMALL} ! npuexport stream=b location={log} ! fakesink"
        )
        assert first.stop(signal.SIGINT) == 0
    found = lines(log.read_text())
    for stream, least in (("a", 1), ("b", 500)):
        frames = [line["frame"] for line in found if line["stream"] == stream]
        assert frames == [*range(max(len(frames), least))]


@pytest.mark.parametrize("way", ["create", "nocreate"])
def test_logrotate_loses_nothing(way, tmp_path):
    log = tmp_path / "log.jsonl"
    (tmp_path / "rules").write_text(f"{log} {{\nrotate 9\n{way}\n}}\n")
    with Service(
        "gst-launch-1.0", "-e", *f"{camera(-1)} ! npuexport location={log} ! fakesink".split()
    ) as running:
        for _ in range(3):
            wait_until(lambda: count_lines(log) > 3)
            call("/usr/sbin/logrotate", "-f", "-s", tmp_path / "state", tmp_path / "rules")
        wait_until(lambda: count_lines(log))
        running.stop(signal.SIGINT)
    texts = [(tmp_path / f"log.jsonl{end}").read_text() for end in (".3", ".2", ".1", "")]
    frames = [line["frame"] for line in lines("".join(texts))]
    assert frames == [*range(len(frames))]


@pytest.mark.parametrize("target", ["location=log ! fakesink", "! fakesink >log"])
def test_a_full_disk_leaves_whole_lines(target, tmp_path):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode != 0:
        pytest.skip("needs a mount namespace")
    script = f"""mount -t tmpfs -o size=8k none "$1"; cd "$1"
        gst-launch-1.0 -q videotestsrc ! {SMALL} ! npuexport {target} || cat log"""
    done = call("unshare", "-rm", "sh", "-c", script, "sh", tmp_path)
    assert "No space left" in done.stderr
    assert len(lines(done.stdout)) > 50
    assert done.stdout.endswith("}\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.mp4", b"\0\0\0 ftypisom"),
        ("notes.jsonl", b"my notes\n"),
        ("a.json", b'{"images":[]}\n'),
    ],
)
def test_a_file_that_is_no_json_lines_is_left_alone(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    for append in ("auto", "true", "false"):
        line = f"{camera(1)} ! npuexport append={append} location={tmp_path / name} ! fakesink"
        assert "something else than JSON Lines" in launch(line, status=(1, 255)).stderr
        assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize(
    "ending",
    ["npuexport ! {sink}", "tee name=t ! queue ! npuexport ! fakesink t. ! queue ! {sink}"],
)
def test_a_late_sink_costs_no_line(ending, video):
    sink = "identity sleep-time=150000 ! fakesink sync=true qos=true max-lateness=0"
    source = f"filesrc location={video} ! decodebin ! identity eos-after=21"
    source += " ! videoconvert ! video/x-raw,format=RGB"
    found = lines(launch(f"{source} ! {ending.format(sink=sink)}").stdout)
    assert [line["pts"] for line in found[:20]] == [i * 10**8 for i in range(20)]


@pytest.mark.parametrize("is_read", [True, False])
def test_a_reader_that_does_not_read_does_not_stop_a_camera(is_read, tmp_path):
    """A pipe holds 64 of these lines."""
    log = tmp_path / "log.jsonl"
    line = f"{camera(150)} ! npuexport stream={'x' * 900} ! npuexport location={log} ! fakesink"
    with subprocess.Popen(
        ["gst-launch-1.0", "-q", *line.split()], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_until(lambda: count_lines(log) == 150)
            if is_read:
                assert len(lines(process.stdout.read())) == 150
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def test_a_file_waits_for_its_reader_and_can_be_interrupted(tmp_path):
    log = tmp_path / "log.jsonl"
    line = f"videotestsrc ! {SMALL} ! npuexport location={log}"
    line += f" ! npuexport stream={'x' * 900} ! fakesink"
    with subprocess.Popen(
        ["gst-launch-1.0", "-q", *line.split()], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            wait_until(lambda: count_lines(log) > 60)
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE)
        finally:
            process.kill()
        assert count_lines(log) - len(lines(process.stdout.read())) <= 2
