"""Runs `npu` and gst-launch-1.0 as a user would."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[2]


def call(*words, status=0, env=None, cwd=None):
    done = subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        text=True,
        timeout=1800,
        env={**os.environ, **(env or {})},
        cwd=cwd,
    )
    wanted = [status] if isinstance(status, int) else status
    assert done.returncode in wanted, f"status {done.returncode}: {done.stderr[-3000:]}"
    return done


def npu(*words, **options):
    return call("npu", *words, **options)


def refusal(*words, status=1):
    """The message of a command that must fail, with its cause and its way out."""
    message = npu(*words, status=status).stderr
    assert "error: " in message
    assert message.splitlines()[-1].startswith("  ")
    assert "fault in gst-npu" not in message
    return message


def launch(pipeline, status=0):
    return call("gst-launch-1.0", "-q", *pipeline.split(), status=status)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def save(model, folder):
    path = folder / "model.onnx"
    onnx.save(model, path)
    return path


def compile_model(source, output, *options):
    """Returns what `npu inspect --json` would say, and the accuracy."""
    return json.loads(npu("compile", source, "-o", output, "--json", *options).stdout)


def write_target(folder, **fields):
    """edge13, with some fields changed."""
    target = json.loads((ROOT / "compiler/targets/edge13.json").read_text())
    path = folder / "target.json"
    path.write_text(json.dumps(target | {"name": "own"} | fields))
    return path


def run_tensors(binary, feed, *options, env=None):
    folder = binary.parent
    np.savez(folder / "sample.npz", **feed)
    npu("run", binary, folder / "sample.npz", "--tensors", folder / "tensors", *options, env=env)
    with np.load(folder / "tensors/sample.npz") as arrays:
        return dict(arrays)


def compile_and_run(model, feed, folder, precision, *options):
    """Calibrates on the feed itself. Returns the summary and the outputs."""
    source = model if isinstance(model, Path) else save(model, folder)
    if precision != "float":
        np.savez(folder / "calibration.npz", **feed)
        options = (*options, "--calib", folder / "calibration.npz", "--force")
    summary = compile_model(source, folder / "model.npu", "--precision", precision, *options)
    return summary, run_tensors(folder / "model.npu", feed)
