import os
import shutil

import cv2
import pytest

from command import ROOT, call
from manual import read_sections

# What `meson devenv` sets for the tests' own build.
OURS = ("GST_PLUGIN_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "PYTHONPATH", "MESON_DEVENV")


def run_as_user(script, folder, **variables):
    """Without the tests' own build in reach."""
    folders = [
        each for each in os.environ["PATH"].split(":") if not each.startswith(f"{ROOT}/build")
    ]
    unset = [word for name in OURS for word in ("-u", name)]
    settings = [
        f"{name}={value}" for name, value in {"PATH": ":".join(folders), **variables}.items()
    ]
    return call(
        "env",
        *unset,
        *settings,
        "bash",
        "-eo",
        "pipefail",
        "-c",
        f"exec </dev/null\n{script}",
        cwd=folder,
    ).stdout


@pytest.fixture(scope="session")
def shell():
    return run_as_user


@pytest.fixture(scope="session")
def installing():
    return read_sections("docs/install.md")


@pytest.fixture(scope="session")
def user_files(shared, person, clip, frames, tmp_path_factory):
    """What the manual's commands name."""
    folder = tmp_path_factory.mktemp("user")
    shutil.copytree(frames, folder / "pictures")
    shutil.copy(shared / "models/yolov8n.onnx", folder)
    shutil.copy(ROOT / "pipelines/models/person.onnx", folder / "model.onnx")
    shutil.copy(person, folder / "model.npu")
    cv2.imwrite(str(folder / "picture.jpg"), cv2.imread(str(frames / "03.png")))
    line = "decodebin ! videoconvert ! x264enc ! mp4mux ! filesink location=in.mp4"
    call("gst-launch-1.0", "-q", "filesrc", f"location={clip}", "!", *line.split(), cwd=folder)
    (folder / "yolov8n.alls").write_text("normalization([0, 0, 0], [255, 255, 255])")
    (folder / "PATH").mkdir()
    (folder / "PATH/03.txt").write_text("0 0.5 0.5 0.1 0.2")
    (folder / "DATA.yaml").write_text("names: [person]\nval: images")
    shutil.copytree(frames, folder / "images")
    shutil.copytree(folder / "PATH", folder / "labels")
    for placeholder, name in {
        "MODEL.onnx": "model.onnx",
        "MODEL.npu": "model.npu",
        "MODEL": "model.npu",
        "FILE": "model.npu",
        "INPUT...": "picture.jpg",
        "IMAGES": "pictures",
        "VIDEO": "in.mp4",
    }.items():
        (folder / placeholder).symlink_to(name)
    return folder


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A repository of its own with the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("checkout") / "gst-npu"
    for name in call("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = "-c user.name=test -c user.email=test@gst-npu.invalid"
    run_as_user(f"git init -q; git add .; git {author} commit -qm All", folder)
    return folder


@pytest.fixture(scope="session")
def installed(checkout, installing, tmp_path_factory):
    """Builds the checkout as the manual says. Returns the folder that stood in for the system's."""
    system = tmp_path_factory.mktemp("system")
    commands = "\n".join(installing[0]["Meson"])
    run_as_user(f'sudo() {{ DESTDIR={system} "$@"; }}\n{commands}', checkout)
    return system
