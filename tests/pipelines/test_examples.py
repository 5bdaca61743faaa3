"""The applications in pipelines/examples, against the `npu` command."""

import json
import os
import re
import subprocess
import sys

import cv2
import pytest

from command import ROOT, call, lines, npu, save
from detectors import start, yolov8

EXAMPLES = ROOT / "pipelines/examples"
# Gives two frames with padded rows, in the byte order that Picamera2's manual states.
PICAMERA2 = """
import contextlib, os, types, cv2, numpy

class Picamera2(contextlib.nullcontext):
    def __enter__(self): return self
    def create_preview_configuration(self, main): return main
    def configure(self, main): self.main = main
    def start(self): self.left = 2
    def captured_request(self):
        if self.left == 0: raise KeyboardInterrupt
        self.left -= 1
        bgr = cv2.resize(cv2.imread(os.environ["PICTURE"]), self.main["size"])
        pixels = {"RGB888": bgr, "BGR888": bgr[..., ::-1]}[self.main["format"]]
        return contextlib.nullcontext(numpy.pad(pixels, [(0, 0), (0, 8), (0, 0)])[:, :-8])

def MappedArray(request, stream):
    return contextlib.nullcontext(types.SimpleNamespace(array=request))
"""


def build(name, folder, *packages):
    flags = call("pkg-config", "--cflags", "--libs", *packages).stdout.split()
    call(
        "cc",
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-Werror",
        EXAMPLES / f"{name}.c",
        "-o",
        folder / name,
        *flags,
    )
    return folder / name


def assert_same_boxes(text, wanted):
    rows = re.findall(r"frame (\d+): person (\S+) at (\d+) (\d+), size (\d+) (\d+)", text)
    boxes = [
        [line["frame"], box["score"], *box["box"]] for line in wanted for box in line["detections"]
    ]
    assert len(rows) == len(boxes) > 0
    for row, box in zip(rows, boxes, strict=True):
        assert [*map(float, row[:2])] == pytest.approx(box[:2], abs=0.006)
        assert [*map(float, row[2:])] == pytest.approx(box[2:], abs=2)


def test_only_the_headers_functions_are_exported():
    library = ROOT / "build/runtime/api/libgst-npu.so.1"
    exported = call("nm", "-D", "--defined-only", "-j", library).stdout.split()
    header = (ROOT / "include/gst-npu.h").read_text()
    assert exported == sorted(re.findall(r"^\w.* (npu_\w+)\(", header, re.MULTILINE))


def test_the_c_application(person, video, tmp_path):
    program = build("detect", tmp_path, "gst-npu")
    line = f"filesrc location={video} ! decodebin ! identity eos-after=4 ! video/x-raw,format=I420"
    line += f" ! filesink location={tmp_path}/raw"
    call("gst-launch-1.0", "-q", *line.split())
    raw, size = (tmp_path / "raw").read_bytes(), 768 * 576 * 3 // 2
    frames = b"".join(b"FRAME\n" + raw[at : at + size] for at in range(0, len(raw), size))
    (tmp_path / "same.y4m").write_bytes(b"YUV4MPEG2 W768 H576 F10:1 C420\n" + frames)
    found = subprocess.check_output([program, person, "768", "576"], input=raw).decode()
    assert_same_boxes(found, lines(npu("run", person, tmp_path / "same.y4m").stdout))
    assert "No such file" in call(program, "none.npu", 2, 2, status=1).stderr


def test_the_appsink_application(person, clip, tmp_path):
    program = build("appsink", tmp_path, "gstreamer-app-1.0", "gstreamer-video-1.0")
    exported = call(
        ROOT / "pipelines/headless", person, env={"SOURCE": f'filesrc location="{clip}"'}
    )
    assert_same_boxes(call(program, person, clip).stdout, lines(exported.stdout))
    assert "No such file" in call(program, "none.npu", clip, status=1).stderr
    assert "error: " in call(program, person, person, status=1).stderr


def test_the_picamera2_loop_with_a_stand_in(person, frames, tmp_path):
    (tmp_path / "picamera2.py").write_text(PICAMERA2)
    env = {"PYTHONPATH": f"{tmp_path}:{ROOT}/python", "PICTURE": str(frames / "03.png")}
    first, second = call(
        sys.executable, EXAMPLES / "picamera2_loop.py", person, env=env
    ).stdout.splitlines()
    assert first == second
    assert first.startswith("[('person', 0.")


@pytest.mark.full
def test_from_pytorch(torch_python, shared, frames, tmp_path):
    pictures = shared / "data/calib"
    done = call(
        torch_python, "-B", EXAMPLES / "from_pytorch.py", pictures, frames / "03.png", cwd=tmp_path
    )
    best = lines(npu("run", tmp_path / "resnet18.npu", frames / "03.png", "--score", 0.01).stdout)[
        0
    ]["detections"][0]
    assert done.stdout.startswith(f"Detection(label={best['label']!r}, class_id={best['class']},")


def test_compile_in_c_gives_the_commands_binary(pictures, tmp_path):
    build("compile", tmp_path, "gst-npu-compiler")
    g, features = start()
    source = save(g.model(yolov8(g, features, 2)), tmp_path)
    npu("compile", source, "--calib", pictures, "-o", tmp_path / "wanted.npu")
    pixels = [cv2.imread(str(path))[..., ::-1].tobytes() for path in sorted(pictures.iterdir())]
    done = subprocess.run(
        [tmp_path / "compile", source, tmp_path / "got.npu", "96", "72"],
        input=b"".join(pixels),
        capture_output=True,
        check=True,
    )
    assert b"read samples: 10/10" in done.stderr
    assert (tmp_path / "got.npu").read_bytes() == (tmp_path / "wanted.npu").read_bytes()


# Kills the first worker that is seen to read a video, and then prints the rows.
WITH_A_KILL = """
import json, os, subprocess, sys, time, psutil, pyarrow.parquet
job, killed = psutil.Popen([sys.executable, *sys.argv[1:]], stdout=sys.stderr), False
while job.poll() is None:
    time.sleep(0.2)
    for child in [] if killed else job.children(recursive=True):
        try:
            if not killed and any(each.path.endswith(".avi") for each in child.open_files()):
                time.sleep(0.5)
                child.kill()
                killed = True
        except psutil.Error:
            pass
assert killed and job.returncode == 0
print(json.dumps(pyarrow.parquet.read_table(sys.argv[-1]).to_pylist()))
"""


@pytest.mark.full
def test_ray_gives_the_rows_of_npu_run_though_a_worker_is_killed(person, video, tmp_path):
    if subprocess.run(["unshare", "-rn", "true"], check=False).returncode != 0:
        pytest.skip("needs a network namespace, since Ray listens on every address")
    python = ROOT / "build/ray/bin/python"
    call(sys.executable, "-m", "venv", python.parents[1])
    call(python, "-m", "pip", "install", "-q", "ray[data]", "psutil")
    (tmp_path / "videos").mkdir()
    for index in range(4):
        cut = ("-ss", 15 * index, "-i", video, "-frames:v", 150, "-q:v", 3)
        call("ffmpeg", *cut, tmp_path / f"videos/{index}.avi")
    script = 'ip link set lo up && exec taskset -c "$0" "$@"'
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    job = (EXAMPLES / "archive_with_ray.py", person, tmp_path / "videos", tmp_path / "rows")
    done = call("unshare", "-rn", "sh", "-c", script, cores, python, "-c", WITH_A_KILL, *job)
    rows = sorted(json.loads(done.stdout), key=lambda row: (row["file"], row["frame"]))
    wanted = lines(npu("run", person, tmp_path / "videos", "--track").stdout)
    assert len(rows) == len(wanted) == 600
    for row, line in zip(rows, wanted, strict=True):
        assert row | {"detections": None} == line | {"detections": None}
        for got, box in zip(row["detections"], line["detections"], strict=True):
            assert (got["label"], got["track"]) == (box["label"], box.get("track"))
            assert [got["score"], *got["box"]] == pytest.approx(
                [box["score"], *box["box"]], abs=0.011
            )
