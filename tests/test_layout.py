"""Includes go one way: a folder uses only those that are listed before it."""

import re

from command import ROOT

RUNTIME = """support format arithmetic preprocess detections heads tracking drawing host accelerator
    devices session api"""
COMPILER = """support targets graph data parse head fuse calibrate lower verify quantize schedule
    script report evaluate cli"""
ORDER = [f"runtime/{name}" for name in RUNTIME.split()]
ORDER += [f"compiler/{name}" for name in COMPILER.split()]


def test_includes_go_one_way():
    wrong = []
    for path in (
        path for top in ("runtime", "compiler", "gst") for path in (ROOT / top).rglob("*.[ch]*")
    ):
        own = "/".join(path.relative_to(ROOT).parts[:2])
        for used in re.findall(r'#include "(\w+/\w+)/', path.read_text()):
            if own.startswith("gst/"):
                is_allowed = used.startswith("runtime/")
            else:
                # The files at the top of compiler/ join its stages.
                is_allowed = ORDER.index(used) <= ORDER.index(
                    own if own in ORDER else "compiler/script"
                )
            if not is_allowed:
                wrong.append(f"{path.relative_to(ROOT)} includes {used}")
    assert wrong == []
