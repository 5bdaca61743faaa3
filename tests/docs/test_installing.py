"""Each way of docs/install.md, and then a model compiled and run with what it has installed."""

import json
import os
import platform
import shlex
import shutil
import sys

import cv2
import numpy as np
import pytest

from command import ROOT, call, lines
from manual import read_sections

pytestmark = pytest.mark.full
COMPILE = "npu compile model.onnx --calib pictures --precision int8 -o own.npu"
EXPORT = (
    "gst-launch-1.0 -q filesrc location=in.mp4 ! decodebin ! npuinfer model-file={} ! npunms"
    " ! npuoverlay ! npuexport ! fakesink"
)
ASK_FOR_CUDA = (
    "npu doctor; gst-launch-1.0 videotestsrc num-buffers=1"
    " ! npuinfer model-file=model.npu device=cuda ! fakesink 2>&1 || true"
)
COMPILE_IN_C = (
    f"cc {ROOT}/pipelines/examples/compile.c $(pkg-config --cflags --libs gst-npu-compiler);"
    " gst-launch-1.0 -q filesrc location=in.mp4 ! decodebin ! videoconvert"
    " ! video/x-raw,format=RGB ! fdsink | ./a.out model.onnx c.npu 768 576 2>&1"
)
FIND_PEOPLE = """
import gstnpu, numpy
pictures = numpy.load("frames.npy")
model = gstnpu.compile("model.onnx", calib=pictures, precision="int8")
print([each.label for each in model.detect(pictures[3], score=0.5)], gstnpu.__file__)
"""


WITHOUT_COMPILING = """
import gstnpu, pickle
model = pickle.loads(pickle.dumps(gstnpu.Model("model.onnx", compile_options="--precision int8")))
while model.stage != "integer":
    frames = list(model.stream("in.mp4", track=True))
gstnpu.draw(frames[-1].picture, frames[-1].detections)
print(model.stage, model.detect("picture.jpg")[0].label)
"""
CLIENT = """
import zmq
client = zmq.Context().socket(zmq.REQ)
client.rcvtimeo = 60000
client.connect("ipc://socket")
client.send_multipart([b'{"model_data":true,"model_name":"a"}', open("model.onnx", "rb").read()])
print(client.recv_json())
"""


def ask_server(command, python):
    asking = f"{python} -c {shlex.quote(CLIENT)}"
    return f"{command} serve --endpoint ipc://socket & {asking}; kill $!; wait"


def assert_people(text):
    assert {line["detections"][0]["label"] for line in lines(text)} == {"person"}


def assert_finds_cuda_module(text):
    """`text` is what a program said of the cuda device, where it may well lack a driver."""
    assert text
    assert "not installed" not in text or not (ROOT / "build/tests/cuda-tests").exists()


@pytest.fixture
def folder(user_files, tmp_path):
    return shutil.copytree(user_files, tmp_path / "user", symlinks=True)


def test_every_section_with_commands_has_a_test_here(installing):
    assert list(installing[0]) == ["Debian packages", "Python", "Meson"]


def test_meson_install(installed, folder, shell):
    [libraries] = {path.parent for path in installed.rglob("libgst-npu.so.1")}
    variables = {
        "PATH": f"{installed}/usr/bin:/usr/bin",
        "GST_PLUGIN_PATH": libraries / "gstreamer-1.0",
        "LD_LIBRARY_PATH": libraries,
        "PKG_CONFIG_PATH": libraries / "pkgconfig",
        "PKG_CONFIG_SYSROOT_DIR": installed,
    }
    assert json.loads(shell("npu doctor --json", folder, **variables))["problems"] == []
    assert_people(shell(f"{COMPILE}; {EXPORT.format('own.npu')}", folder, **variables))
    assert_people(shell(EXPORT.format("model.onnx"), folder, **variables | {"LD_LIBRARY_PATH": ""}))
    assert_finds_cuda_module(shell(ASK_FOR_CUDA, folder, **variables))
    assert "calibrate: 1/" in shell(COMPILE_IN_C, folder, **variables)
    assert_people(shell("npu run c.npu picture.jpg", folder, **variables))
    build = f"cc {ROOT}/pipelines/examples/detect.c $(pkg-config --cflags --libs gst-npu)"
    host = ROOT / "tests/format/version-1/ready-boxes.npu"
    assert "frame 0: " in shell(
        f"{build}; head -c 6 /dev/zero | ./a.out {host} 2 2", folder, **variables
    )


def test_as_a_meson_subproject(checkout, installing, shell, tmp_path):
    (tmp_path / "meson.build").write_text(installing[1]["meson"])
    shutil.copy(ROOT / "pipelines/examples/detect.c", tmp_path)
    call("git", "clone", "-q", checkout, tmp_path / "subprojects/gst-npu")
    binary = ROOT / "tests/format/version-1/yolov8.npu"
    script = f"meson setup b; meson compile -C b; head -c 6 /dev/zero | b/detect {binary} 2 2"
    assert "frame 0: " in shell(script, tmp_path)


def test_pip(checkout, installing, folder, frames, shell):
    """pip keeps the wheel of a commit that is named, so it builds only once."""
    commit = call("git", "rev-parse", "HEAD", cwd=checkout).stdout.strip()
    commands = "\n".join(installing[0]["Python"]).replace("URL", f"{checkout.as_uri()}@{commit}")
    shell(
        f"{commands}\npython3 -m venv other; other/bin/pip install dist/*.whl",
        folder,
        PIP_CACHE_DIR=folder / "cache",
    )
    np.save(
        folder / "frames.npy",
        [cv2.imread(str(path))[..., ::-1] for path in sorted(frames.iterdir())],
    )
    for place in ("venv", "other"):
        found = shell(f"{place}/bin/python -c {shlex.quote(FIND_PEOPLE)}", folder)
        assert found.startswith("['person', 'person'")
        assert str(folder / place) in found
        assert_people(shell(f"{place}/bin/npu run model.npu picture.jpg", folder))
        opening = "import gstnpu; print(gstnpu.Model('model.npu', device='cuda'))"
        assert_finds_cuda_module(shell(f'{place}/bin/python -c "{opening}" 2>&1 || true', folder))
    assert (
        shell(f"other/bin/python -c {shlex.quote(WITHOUT_COMPILING)}", folder) == "integer person\n"
    )
    assert "'model_loaded': True" in shell(ask_server("other/bin/npu", sys.executable), folder)
    assert list((folder / "other").rglob("gstnpu/py.typed"))


@pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root")
def test_debian_packages_in_a_fresh_root(checkout, installing, user_files, shell, tmp_path):
    make, install_all, install_for_camera = installing[0]["Debian packages"]
    shell(make, checkout)
    system = tmp_path / "system"

    def with_helpers(*words):
        helpers = "source pipelines/setup.sh; source tests/debian-root.sh"
        return shell(f"{helpers}; {shlex.join(map(str, words))}", checkout)

    def inside(script):
        return with_helpers("enter_debian_root", system, f"cd /srv; {script}")

    def install(command):
        inside(f'sudo() {{ DEBIAN_FRONTEND=noninteractive "$@"; }}; {command}')

    def without_variables(command):
        return inside(f"env -i bash -ec {shlex.quote(command)}")

    with_helpers(
        "provide_debian_root", platform.freedesktop_os_release()["VERSION_CODENAME"], system
    )
    shutil.copytree(user_files, system / "srv", dirs_exist_ok=True, symlinks=True)
    shutil.copytree(checkout / "build/packages", system / "srv/build/packages")
    play, compile_it = [
        each for each in read_sections("README.md")[0]["gst-npu"] if "yolov8n" in each
    ]

    install(install_for_camera)
    packages = inside("dpkg-query -W")
    assert "opencv" not in packages
    assert "onnx" not in packages
    assert_people(without_variables(EXPORT.format("model.npu")))
    assert_people(without_variables("npu run model.npu in.mp4"))
    assert "median" in without_variables("npu bench model.npu --frames 2")
    assert "Install the package gst-npu-cuda" in without_variables(ASK_FOR_CUDA.split(";")[1])
    assert "Got EOS" in without_variables(play.replace("yolov8n.onnx", "model.npu"))
    assert "Install the package libgst-npu-compiler1" in without_variables(f"{play} 2>&1 || true")

    install(install_all)
    assert "Got EOS" in without_variables(f"{compile_it}; {play}")
    assert_people(
        without_variables(EXPORT.format("yolov8n.npu").replace("npunms", "npunms classes=person"))
    )
    assert_people(without_variables(EXPORT.format("model.onnx")))
    assert without_variables(f"python3 -c {shlex.quote(WITHOUT_COMPILING)}") == "integer person\n"
    install("sudo apt install -y python3-zmq")
    assert "'model_loaded': True" in without_variables(ask_server("npu", "python3"))
    assert json.loads(without_variables("npu doctor --json"))["problems"] == []
    assert_finds_cuda_module(without_variables(ASK_FOR_CUDA))
    for path in (
        "include/gst-npu.h",
        "include/gst-npu-compiler.h",
        "lib/systemd/system/npu-camera@.service",
        "lib/systemd/system/npu-serve.service",
        "share/man/man1/npu.1.gz",
        "share/bash-completion/completions/npu",
    ):
        assert (system / "usr" / path).exists()
    shutil.rmtree(system)
