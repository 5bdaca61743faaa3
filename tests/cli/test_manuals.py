"""The man page and the completion, as man and bash read them."""

import re

import pytest

from command import ROOT, call, npu

FOLDER = ROOT / "build/cli/manuals"


def complete(*words):
    script = f"""source {FOLDER}/npu; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _npu npu "${{@: -1}}" "${{@: -2:1}}"; echo "${{COMPREPLY[@]}}" """
    return call("bash", "-c", script, "bash", "npu", *words).stdout.split()


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["com"], ["compile", "compare"]),
        (["compile", "m.onnx", "--pr"], ["--precision"]),
        (["compile", "--precision", "i"], ["int8", "int16"]),
        (["run", "--device", "s"], ["sim"]),
        (["run", "--pr"], []),
        (["compile", "--calib", ""], []),
    ],
)
def test_completion(words, offered):
    assert complete(*words) == offered


def test_the_man_page_has_every_option_and_no_fault():
    done = call("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", FOLDER / "npu.1")
    assert done.stderr == ""
    for command in complete("")[:-2]:
        options = set(re.findall(r"--[a-z-]+", npu(command, "--help").stdout))
        assert f"npu {command}" in done.stdout
        assert options <= set(re.findall(r"--[a-z-]+", done.stdout))
