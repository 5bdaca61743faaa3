"""Tests of the cuda device run on an emulated GPU, and on a real one if there is any."""

import functools
import json

import pytest

from command import ROOT, npu

EMULATOR = ROOT / "build/tests/cuda/emulator"
KINDS = ("emulated", "real")


@functools.cache
def find_real_gpu():
    return json.loads(npu("doctor", "--json").stdout)["cuda"]


def environment_for(kind):
    """The variables under which `--device cuda` means that GPU. Skips the test without it."""
    if kind == "emulated":
        if not (EMULATOR / "libcuda.so.1").exists():
            pytest.skip("an extra that needs a build with nvcc: see tests/README.md")
        return {"LD_LIBRARY_PATH": str(EMULATOR)}
    if not find_real_gpu()["gpu"]:
        pytest.skip(f"needs a GPU: {find_real_gpu()['reason']}")
    return {}
