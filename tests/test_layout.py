"""Includes go one way: a folder uses only those that are listed before it."""

import re

from command import ROOT

RUNTIME = """pch support format arithmetic preprocess detections host heads tracking events
    drawing accelerator devices engine api"""
# The files at the top of compiler/ join its stages, and count as "compiler/report".
COMPILER = """support targets graph data parse head fuse calibrate trial lower verify quantize
    schedule script report evaluate self_calibration api"""
PLUGIN = "base meta camera infer nms track overlay export elements"
SHARED = ["include", *(f"runtime/{name}" for name in RUNTIME.split())]
TOOLS = [*SHARED, "media", "inspect", *(f"compiler/{name}" for name in COMPILER.split()), "cli"]
ELEMENTS = [*SHARED, *(f"gst/{name}" for name in PLUGIN.split())]


def folder_of(path):
    if path == "compiler/options.h":
        return "compiler/script"
    top, *rest = path.split("/")
    if top not in ("runtime", "compiler", "gst"):
        return top
    tops = {"compiler": "compiler/report", "gst": "gst/elements"}
    return f"{top}/{rest[0]}" if len(rest) > 1 else tops[top]


def test_includes_go_one_way():
    wrong = []
    for top in ("runtime", "media", "inspect", "compiler", "cli", "gst"):
        order = ELEMENTS if top == "gst" else TOOLS
        for path in (ROOT / top).rglob("*.[ch]*"):
            own = path.relative_to(ROOT).as_posix()
            allowed = order[: order.index(folder_of(own)) + 1]
            used = re.findall(r'#include "(\w+/[\w/.]+)"', path.read_text())
            wrong += [f"{own} includes {each}" for each in used if folder_of(each) not in allowed]
    assert wrong == []
