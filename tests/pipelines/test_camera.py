"""Running for months: a real RTSP server that freezes or goes, metrics, and the units."""

import json
import os
import signal
import time

import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from command import ROOT, call, launch, lines
from services import PATIENCE, Service, free_port

CAMERA = "videotestsrc is-live=true ! video/x-raw,format=I420,width=320,height=240,framerate=30/1"
TOY = ROOT / "tests/format/version-1/yolov8.npu"


def serve(port):
    server = Service(ROOT / "pipelines/rtsp_out.py", TOY, "--port", port, env={"SOURCE": CAMERA})
    server.wait_for("rtsp://")
    return server


def read_metrics(path):
    families = text_string_to_metric_families(path.read_text())
    return [sample for family in families for sample in family.samples]


def test_rtsp_in_outlives_its_server():
    port = free_port()
    with Service(ROOT / "pipelines/rtsp-in", TOY, f"rtsp://127.0.0.1:{port}/video") as client:
        for _ in range(2):
            client.wait_for('"offline"')
            with serve(port):
                client.wait_for('"online"')
                assert json.loads(client.wait_for("source_pts"))["width"] == 320
        client.process.terminate()
        assert client.process.wait(PATIENCE) == 0
        with pytest.raises(ProcessLookupError):
            os.killpg(client.process.pid, 0)


def test_results_resume_after_a_server_has_frozen(tmp_path):
    port = free_port()
    line = (
        f"npucamera uri=rtsp://me:secret@127.0.0.1:{port}/video timeout=1"
        f" ! npuinfer model-file={TOY} ! npunms ! npuexport metrics={tmp_path}/gate.prom ! fakesink"
    )
    with serve(port) as server, Service("gst-launch-1.0", "-e", "-v", *line.split()) as client:
        for _ in range(2):
            before = json.loads(client.wait_for("source_pts"))
            os.killpg(server.process.pid, signal.SIGSTOP)
            client.wait_for('"offline"')
            os.killpg(server.process.pid, signal.SIGCONT)
            client.wait_for('"online"')
        after = json.loads(client.wait_for("source_pts"))
        assert client.stop(signal.SIGINT) == 0
    assert all(after[key] > before[key] for key in ("frame", "pts", "time"))
    assert "secret" not in "".join(client.seen)
    values = {each.name: each.value for each in read_metrics(tmp_path / "gate.prom")}
    assert values["npu_camera_online"] == 1
    assert values["npu_camera_outages_total"] >= 2


def test_a_source_that_ends_is_started_again():
    source = "source=videotestsrc is-live=true num-buffers=3"
    with Service(
        "gst-launch-1.0", "-q", "npucamera", source, "!", "npuexport", "!", "fakesink"
    ) as camera:
        for text in ('"frame":0', '"offline"', '"online"', '"offline"'):
            camera.wait_for(text)


@pytest.mark.parametrize(
    ("setting", "words"),
    [("", "either uri or source"), ("uri=door", "no element reads"), ("source=nothing", "nothing")],
)
def test_a_camera_that_can_never_work_is_refused(setting, words):
    assert words in launch(f"npucamera {setting} ! fakesink", status=(1, 255)).stderr


def test_prometheus_reads_the_metrics(person, clip, tmp_path):
    path, name = tmp_path / "door.prom", 'a "b" \\ c'
    call(
        *("gst-launch-1.0", "filesrc", f"location={clip}", "!", "decodebin", "!", "npuinfer"),
        *(f"model-file={person}", "!", "npunms", "!", "nputrack", "!", "npuevents"),
        *("lines=gate=0.5,0,0.5,1", f"zones={name}=0,0,1,0,1,1,0,1".replace("\\", "\\\\"), "!"),
        *("npuexport", f"metrics={path}", "!", "fakesink"),
    )
    samples = read_metrics(path)
    values = {each.name: each for each in samples}
    assert values["npu_frames_total"].value == values["npu_sent_lines_total"].value == 13
    assert values["npu_zone_objects"].labels == {"stream": "door", "zone": name}
    assert values["npu_zone_objects"].value >= 3
    assert [each.labels["direction"] for each in samples if "line" in each.labels] == [
        "left",
        "right",
    ]
    path.write_text("mine")
    said = launch(f"videotestsrc ! npuexport metrics={path} ! fakesink", status=(1, 255)).stderr
    assert "holds something else" in said


@pytest.mark.parametrize(
    "rest",
    [
        "npuoverlay hide=person labels=none ! EXPORT ! fakesink",
        "EXPORT ! npuoverlay hide=person ! fakesink",
        "tee name=t ! queue ! EXPORT ! fakesink t. ! queue ! npuoverlay hide=person ! fakesink",
    ],
)
def test_snapshots_hide_what_any_overlay_does(rest, person, frames, tmp_path):
    export = f"npuexport snapshots={tmp_path}/shots"
    [line] = lines(
        launch(
            f"filesrc location={frames}/03.png ! pngdec ! npuinfer model-file={person} ! npunms"
            f" ! nputrack min-hits=1 ! npuevents ! {rest.replace('EXPORT', export)}"
        ).stdout
    )
    assert len(list((tmp_path / "shots").iterdir())) == len(line["events"]) > 2
    snapshot = cv2.imread(line["events"][0]["snapshot"]).astype(int)
    for x, y, width, height in (map(round, box["box"]) for box in line["detections"]):
        assert np.median(np.abs(snapshot[y : y + height, x : x + width] - 128)) <= 2
    assert np.median(np.abs(snapshot - cv2.imread(str(frames / "03.png")))) <= 4


@pytest.mark.full
def test_a_million_frames_through_every_element_take_no_more_memory(tmp_path):
    """With no memory, tracks end by their boxes, and not only where the machine stalls."""
    metrics = tmp_path / "soak.prom"
    source = "videotestsrc pattern=ball ! video/x-raw,width=96,height=64,framerate=10000/1"
    line = (
        f"! npuinfer model-file={TOY} mode=every-frame reuse=on threads=1 ! npunms max-detections=3"
        " ! nputrack memory=0 ! npuevents lines=gate=0.5,0,0.5,1 zones=yard=0,0.5,1,0.5,1,1,0,1"
        f" ! npuoverlay hide=0 ! npuexport location=/dev/null snapshots={tmp_path}/shots"
        f" snapshots-size=1 metrics={metrics} ! fakesink"
    )
    sizes, values = {}, {"npu_frames_total": 0}
    with Service("gst-launch-1.0", "-q", "npucamera", f"source={source}", *line.split()) as camera:
        while values["npu_frames_total"] < 1_000_000:
            time.sleep(6)
            assert camera.process.poll() is None
            values = {each.name: each.value for each in read_metrics(metrics)}
            sizes[values["npu_frames_total"]] = camera.resident_mib()
    early = max(size for frames, size in sizes.items() if frames < 300_000)
    print(f"{early:.1f} MiB at first, {[*sizes.values()][-1]:.1f} after all frames; {values}")
    assert [*sizes.values()][-1] < early + 2
    assert values["npu_events_total"] > 1000
    assert sum(path.stat().st_size for path in (tmp_path / "shots").iterdir()) <= 1 << 20


@pytest.mark.parametrize("unit", ["npu-serve.service", "npu-camera@.service"])
def test_systemd_takes_the_unit(unit, tmp_path):
    text = (ROOT / "pipelines/systemd" / unit).read_text()
    path = tmp_path / unit.replace("@", "@door")
    path.write_text(text.replace("/usr/bin/npu", str(ROOT / "build/cli/npu")))
    assert call("systemd-analyze", "verify", "--man=no", path).stderr == ""
