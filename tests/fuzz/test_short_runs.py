"""A short, seeded run of each target. tests/fuzz/run makes long ones."""

import pytest

from command import ROOT, call

pytestmark = pytest.mark.full


def in_shell(command):
    return call(
        "bash", "-ec", f"source tests/setup.sh; source tests/fuzz/setup.sh; {command}", cwd=ROOT
    )


@pytest.fixture(scope="module", autouse=True)
def _built():
    in_shell("build_fuzzers")


@pytest.mark.parametrize("target", ["arrays", "binary", "labels", "onnx", "script", "target"])
def test_finds_no_fault(target):
    assert "#5000\tDONE" in in_shell(f"fuzz {target} -seed=1 -runs=5000 >&2").stderr
