"""The tutorial's commands, in one shell, with a real broker on loopback."""

import os

from command import ROOT, lines
from manual import read_sections
from services import Service, free_port


def test_the_tutorial_leads_from_a_model_to_people_on_mqtt(video, tmp_path):
    (tmp_path / "pipelines").symlink_to(ROOT / "pipelines")
    (tmp_path / "build").symlink_to(video.parent)
    sections = read_sections("docs/tutorial.md")[0]
    del sections["Before you start"]  # tests/run has built, and has entered that shell.
    script = "\n".join(command for section in sections.values() for command in section)
    script = f"cd {tmp_path}; trap 'echo status $?' EXIT\n" + script.replace(
        "18830", str(free_port())
    )
    with Service("bash", "-ec", script, env={"PATH": os.environ["PATH"] + ":/usr/sbin"}) as shell:
        shell.process.wait(900)
        assert shell.wait_for("status ") == "status 0\n", "".join(shell.seen)
    assert len(list((tmp_path / "drawn").iterdir())) == len(list((tmp_path / "pictures").iterdir()))
    received = lines((tmp_path / "received.jsonl").read_text())
    assert len(received) == 20
    assert {line["stream"] for line in received} == {"gate"}
    assert {box["label"] for box in received[-1]["detections"]} == {"person"}
    assert any("track" in box for box in received[-1]["detections"])
