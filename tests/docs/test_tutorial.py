"""The commands of the two pages that lead through a task, with a real broker on loopback."""

import json
import os

from command import ROOT, lines
from manual import read_sections
from services import Service, free_port


def follow(page, video, folder):
    (folder / "pipelines").symlink_to(ROOT / "pipelines")
    (folder / "build").symlink_to(video.parent)
    sections = read_sections(page)[0]
    sections.pop("Before you start", None)  # tests/run has built, and has entered that shell.
    script = "\n".join(command for section in sections.values() for command in section)
    script = f"cd {folder}; trap 'echo status $?' EXIT\n" + script.replace(
        "18830", str(free_port())
    )
    with Service("bash", "-ec", script, env={"PATH": os.environ["PATH"] + ":/usr/sbin"}) as shell:
        shell.process.wait(900)
        assert shell.wait_for("status ") == "status 0\n", "".join(shell.seen)


def test_the_door_counter_counts(video, tmp_path):
    follow("docs/door-counter.md", video, tmp_path)
    messages = [row.split(" ", 1) for row in (tmp_path / "received.txt").read_text().splitlines()]
    found = [json.loads(text) for topic, text in messages if topic == "shop/front"]
    events = [event for line in found for event in line["events"]]
    counts = found[-1]["counts"]["door"]
    assert sum(event["type"] == "cross" for event in events) == sum(counts.values()) >= 2
    assert all((tmp_path / event["snapshot"]).exists() for event in events)
    assert dict(messages)["shop/front/door-left"] == str(counts["left"])
    assert (tmp_path / "line.jpg").stat().st_size > 10_000


def test_the_tutorial_leads_from_a_model_to_people_on_mqtt(video, tmp_path):
    follow("docs/tutorial.md", video, tmp_path)
    assert len(list((tmp_path / "drawn").iterdir())) == len(list((tmp_path / "pictures").iterdir()))
    received = lines((tmp_path / "received.jsonl").read_text())
    assert len(received) == 20
    assert {line["stream"] for line in received} == {"gate"}
    assert {box["label"] for box in received[-1]["detections"]} == {"person"}
    assert any("track" in box for box in received[-1]["detections"])
