"""Whatever stops `npu compile`, an earlier output stays whole and nothing is left beside it."""

import signal
import subprocess

import pytest

from command import ROOT, call, save
from graphs import Graph

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/m.npu").write_text("earlier")
    return tmp_path / "out/m.npu"


@pytest.fixture
def source(tmp_path):
    """Its binary has more than 64 KiB."""
    g = Graph()
    return save(g.model(g.conv(g.input(1, 300, 2, 2), 300, 300)), tmp_path)


def contents(folder):
    return [path.read_bytes() for path in folder.iterdir()]


@pytest.mark.parametrize("command", ["compile", "quantize", "parse"])
@pytest.mark.parametrize(
    ("then", "words"), [("true", "No space left"), ("mount -o remount,ro .", "Read-only")]
)
def test_a_full_disk_and_a_read_only_folder(command, then, words, source, output):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode != 0:
        pytest.skip("needs a mount namespace")
    script = f"""mount -t tmpfs -o size=32k none "$2"; cd "$2"; printf earlier >m.npu; {then}
        npu {command} "$1" -o m.npu; echo $? $(ls -A) $(cat m.npu)"""
    done = call("unshare", "-rm", "sh", "-c", script, "sh", source, output.parent)
    assert done.stdout == "1 m.npu earlier\n"
    assert f'error: cannot write "m.npu": {words}' in done.stderr


@pytest.mark.parametrize("how", SIGNALS)
@pytest.mark.parametrize("stage", ["parse:", "calibrate:"])
def test_a_signal_during_the_work(stage, how, frames, output):
    command = ["npu", "compile", ROOT / "pipelines/models/person.onnx", "--calib", frames]
    with subprocess.Popen([*command, "-o", output], stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith(stage) for line in process.stderr)
        process.send_signal(how)
        assert process.wait() == -how
    assert contents(output.parent) == [b"earlier"]


@pytest.mark.parametrize("how", SIGNALS)
def test_a_signal_during_the_writing(how, source, output, tmp_path):
    """It comes when the bytes are written. An interrupt lets the file be finished."""
    shim = f"int fsync(int file) {{ return kill(getpid(), {how.value}); }}"
    (tmp_path / "shim.c").write_text(f"#include <signal.h>\n#include <unistd.h>\n{shim}")
    call("cc", "-shared", "-fPIC", "shim.c", "-o", "shim.so", cwd=tmp_path)
    call("npu", "compile", source, "-o", tmp_path / "whole.npu")
    call(
        "npu",
        "compile",
        source,
        "-o",
        output,
        env={"LD_PRELOAD": str(tmp_path / "shim.so")},
        status=-how,
    )
    whole = (tmp_path / "whole.npu").read_bytes()
    assert output.read_bytes() == (b"earlier" if how == signal.SIGKILL else whole)
    assert how == signal.SIGKILL or contents(output.parent) == [whole]
