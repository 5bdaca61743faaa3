"""The page of --report."""

import shutil
from html.parser import HTMLParser
from urllib.parse import unquote

import cv2
import numpy as np
import pytest

from command import call, npu, refusal, save
from detectors import start, yolov8
from graphs import Graph, small_network

HOSTILE = "</svg><script>document.write('&é\")</script>"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for key, value in attrs if key in ("href", "src")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def report(pictures, tmp_path):
    g, features = start()
    output = yolov8(g, features, 1)
    g.nodes[1].name = HOSTILE
    (tmp_path / "labels.txt").write_text(f"<b>{HOSTILE}")
    options = ("--calib", pictures, "--labels", tmp_path / "labels.txt", "--force")
    npu(
        "compile",
        save(g.model(output), tmp_path),
        "-o",
        tmp_path / "m.npu",
        *options,
        "--report",
        tmp_path / "r #1.html",
    )
    return tmp_path / "r #1.html"


def assert_is_whole(page):
    assert "script" not in page.tags
    assert all(
        link.startswith(("#", "r%20%231_pictures/")) or link == "data:," for link in page.links
    )
    assert page.tags.count("figure") == 4
    for words in (
        "agreement with float",
        "Error by layer",
        f"<b>{HOSTILE} 0.",
        f"{HOSTILE}convolution",
    ):
        assert words in page.text


def test_the_page_keeps_text_as_text_and_pictures_beside_it(report):
    page = Page(report.read_text())
    assert_is_whole(page)
    pictures = {report.parent / unquote(link) for link in page.links if link.endswith(".jpg")}
    assert [cv2.imread(str(path)).shape for path in pictures] == [(32, 48, 3)] * 2
    assert ".png" not in page.text
    assert "Passed" not in page.text, "two pictures are too few for that"


@pytest.mark.full
def test_a_browser_reads_it_the_same_way(report, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    options = (
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path}/profile",
    )
    assert_is_whole(Page(call("chromium", *options, "--dump-dom", report.as_uri()).stdout))


def test_a_ruined_model_gets_its_report_and_no_binary(tmp_path):
    g = Graph()
    source = save(g.model(small_network(g, g.input(1, 3, 16, 16))), tmp_path)
    np.save(
        tmp_path / "data.npy",
        g.normal(8, 3, 16, 16) * np.float32([1, 1, 1, 50] * 2)[:, None, None, None],
    )
    command = ("compile", source, "-o", tmp_path / "m.npu", "--calib", tmp_path / "data.npy")
    refusal(*command, "--report", tmp_path / "r.html", status=3)
    assert "Ruined" in (tmp_path / "r.html").read_text()
    assert not (tmp_path / "m.npu").exists()
    assert "same file" in refusal(*command, "--report", tmp_path / "m.npu")
    assert "is an input" in refusal(*command, "--report", source)


def test_an_output_that_is_a_picture_is_shown(tmp_path):
    g = Graph()
    source = save(g.model(g.conv(g.input(1, 3, 16, 16), 3, 1, 3)), tmp_path)
    npu(
        "quantize", source, "-o", tmp_path / "q.onnx", "--report", tmp_path / "r.html", "--std", 255
    )
    page = Page((tmp_path / "r.html").read_text())
    assert "Not checked on enough" in page.text
    assert page.tags.count("image") == 8
