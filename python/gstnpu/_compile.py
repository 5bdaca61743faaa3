"""Compiling, by the compiler's library."""

import os
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import string_at
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _library as c
from ._arrays import Owner, to_frame, to_tensor
from ._library import Error
from ._model import Model, StrPath

Calibration = StrPath | NDArray[Any] | Iterable[ArrayLike] | Mapping[str, ArrayLike]


class RuinedError(Error):
    """Quantization has ruined the model. The text names the layers to blame."""


def compile(
    model: StrPath,
    output: StrPath | None = None,
    *,
    calib: Calibration | None = None,
    precision: Literal["auto", "int8", "int16", "float"] | None = None,
    target: StrPath | None = None,
    input_shape: Sequence[int] | Mapping[str, Sequence[int]] | None = None,
    start_nodes: Sequence[str] | None = None,
    end_nodes: Sequence[str] | None = None,
    head: StrPath | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    color: Literal["rgb", "bgr", "gray"] | None = None,
    resize: Literal["letterbox", "letterbox-top-left", "stretch", "crop", "line"] | None = None,
    raw: Literal["uint8", "uint16", "float32"] | None = None,
    score: float | None = None,
    iou: float | None = None,
    labels: StrPath | Sequence[str] | None = None,
    script: StrPath | None = None,
    report: StrPath | None = None,
    jobs: int | None = None,
    force: bool = False,
    quiet: bool = False,
) -> Model:
    """Compiles an ONNX file as `npu compile` does, and opens the result.

    `calib` is a path, or samples: RGB pictures of uint8 at any size, or what the ONNX model takes,
    by name where it has several inputs. The binary is kept only if `output` is given.
    """
    with tempfile.TemporaryDirectory(prefix="gstnpu-") as name:
        options = {
            "output": output,
            "calib": calib if isinstance(calib, str | os.PathLike) else None,
            "precision": precision,
            "target": target,
            "start-nodes": start_nodes,
            "end-nodes": end_nodes,
            "head": head,
            "mean": mean,
            "std": std,
            "color": color,
            "resize": resize,
            "raw": raw,
            "score": score,
            "iou": iou,
            "labels": _save_labels(labels, Path(name, "labels.txt")),
            "script": script,
            "report": report,
            "jobs": jobs,
        }
        words = [f"--{key}={_spell(value)}" for key, value in options.items() if value is not None]
        if isinstance(input_shape, Mapping):
            words += [f"--input-shape={key}={_spell(sizes)}" for key, sizes in input_shape.items()]
        elif input_shape is not None:
            words.append(f"--input-shape={_spell(input_shape)}")
        request = c.Request(os.fsencode(model), c.to_words(words + ["--force"] * force))
        _samples = _add_samples(request, calib)
        return Model(_call_compiler(request, quiet))


def run_command() -> None:
    """The `npu` of a virtual environment."""
    os.execvp(c.find("npu"), ["npu", *sys.argv[1:]])


def _spell(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    return ",".join(map(str, np.ravel(value)))


def _save_labels(labels: StrPath | Sequence[str] | None, path: Path) -> StrPath | None:
    if labels is None or isinstance(labels, str | os.PathLike):
        return labels
    for label in labels:
        if not label.strip() or "\n" in label or "\r" in label:
            raise Error(f"the label {label!r} is empty or has a line break\nGive one line of text.")
    # With their classes before them, labels that start with a number stay whole.
    path.write_text("".join(f"{i}: {label}\n" for i, label in enumerate(labels)), "utf-8")
    return path


def _add_samples(request: c.Request, calib: Calibration | None) -> object:
    """Returns the arrays that the request then points into."""
    if calib is None or isinstance(calib, str | os.PathLike):
        return None
    frames, tensors = [], []
    if isinstance(calib, Mapping):
        tensors = [to_tensor(name, np.asarray(stack)) for name, stack in calib.items()]
    else:
        for array in map(np.asarray, [calib] if hasattr(calib, "__array__") else calib):
            if array.dtype == np.uint8 and array.ndim in (3, 4) and array.shape[-1] == 3:
                frames += [
                    to_frame(each, "rgb") for each in (array if array.ndim == 4 else [array])
                ]
            else:
                tensors.append(to_tensor(None, array))
    if not frames and not tensors:
        raise Error("calib holds no samples\nGive some inputs like the real ones.")
    request.frames = (c.Frame * len(frames))(*(frame for frame, _ in frames))
    request.tensors = (c.Tensor * len(tensors))(*(tensor for tensor, _ in tensors))
    request.frame_count, request.tensor_count = len(frames), len(tensors)
    return frames, tensors


def _call_compiler(request: c.Request, quiet: bool) -> bytes:
    """Compiles on another thread, so that Ctrl-C reaches this one, and then cancels."""
    compiler = c.load_compiler()
    events: SimpleQueue[tuple[int, str, int, int] | None] = SimpleQueue()
    cancelled = threading.Event()

    def observe(pointer: Any, _: object) -> bool:
        event = pointer.contents
        events.put((event.kind, event.text.decode(), event.done, event.total))
        return cancelled.is_set()

    request.observer = c.Observer(observe)
    with ThreadPoolExecutor(1) as executor:
        try:
            call = executor.submit(compiler.npu_compile, request)
            call.add_done_callback(lambda _: events.put(None))
            shown = time.monotonic()
            while event := events.get():
                kind, text, done, total = event
                is_due = kind == c.PROGRESS and (done == total or time.monotonic() > shown + 3)
                if kind == c.WARNING:
                    warnings.warn(text, stacklevel=3)
                elif not quiet and (kind == c.NOTE or is_due):
                    print(f"{text}: {done}/{total}" if is_due else text, file=sys.stderr)
                    shown = time.monotonic()
        finally:
            cancelled.set()
    if not call.result():
        raise MemoryError
    owner = Owner(call.result(), compiler.npu_free_compilation)
    result = owner.pointer.contents
    if result.error:
        raise (RuinedError if result.status == c.RUINED else Error)(result.error.decode())
    return string_at(result.binary, result.size)
