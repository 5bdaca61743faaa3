"""Compiling, by the `npu` command. Its gigabytes go when it ends, and Ctrl-C stops it at once."""

import os
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import Error, find
from ._model import Model

StrPath = str | os.PathLike[str]
Calibration = StrPath | NDArray[Any] | Iterable[ArrayLike] | Mapping[str, ArrayLike]

_RUINED = 3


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
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    color: Literal["rgb", "bgr", "gray"] | None = None,
    resize: Literal["letterbox", "letterbox-top-left", "stretch", "crop"] | None = None,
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
        folder = Path(name)
        binary = folder / "model.npu" if output is None else output
        options = {
            "output": binary,
            "calib": _save_samples(calib, folder / "calib"),
            "precision": precision,
            "target": target,
            "start-nodes": start_nodes,
            "end-nodes": end_nodes,
            "mean": mean,
            "std": std,
            "color": color,
            "resize": resize,
            "raw": raw,
            "score": score,
            "iou": iou,
            "labels": _save_labels(labels, folder / "labels.txt"),
            "script": script,
            "report": report,
            "jobs": jobs,
        }
        words = [f"--{key}={_spell(value)}" for key, value in options.items() if value is not None]
        if isinstance(input_shape, Mapping):
            words += [f"--input-shape={key}={_spell(sizes)}" for key, sizes in input_shape.items()]
        elif input_shape is not None:
            words.append(f"--input-shape={_spell(input_shape)}")
        words += [flag for flag, is_set in (("--force", force), ("--quiet", quiet)) if is_set]
        _call_compiler([*words, "--", os.fspath(model)])
        return Model(binary)


def run_command() -> None:
    """The `npu` of a virtual environment."""
    os.execvp(find("npu"), ["npu", *sys.argv[1:]])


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


def _save_samples(calib: Calibration | None, folder: Path) -> StrPath | None:
    if calib is None or isinstance(calib, str | os.PathLike):
        return calib
    folder.mkdir()
    if isinstance(calib, Mapping):
        # numpy.savez would take some names for its own arguments.
        with zipfile.ZipFile(folder / "samples.npz", "w") as archive:
            for name, stack in calib.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, stack)
        return folder
    is_one_array = hasattr(calib, "__array__")
    for index, each in enumerate([calib] if is_one_array else calib):
        array = np.asarray(each)
        if array.dtype != np.uint8 or array.ndim not in (3, 4) or array.shape[-1] != 3:
            np.save(folder / f"{index:06}.npy", array)
            continue
        height, width = array.shape[-3:-1]
        for place, picture in enumerate(array.reshape(-1, height, width, 3)):
            header = f"P6 {width} {height} 255\n".encode()
            (folder / f"{index:06}-{place:06}.ppm").write_bytes(header + picture.tobytes())
    if not any(folder.iterdir()):
        raise Error("calib holds no samples\nGive some inputs like the real ones.")
    return folder


def _call_compiler(words: list[str]) -> None:
    """Its progress goes to standard error, and its warnings and its error become Python's."""
    try:
        process = subprocess.Popen(
            [find("npu"), "compile", *words],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise Error(
            f"cannot start npu: {error}\nInstall the compiler, or the whole wheel."
        ) from None
    failure: list[str] = []
    with process:
        try:
            for line in process.stderr or ():
                if failure or line.startswith("error: "):
                    failure.append(line.removeprefix("error: ").strip())
                elif line.startswith("warning: "):
                    warnings.warn(line.removeprefix("warning: ").strip(), stacklevel=3)
                else:
                    sys.stderr.write(line)
        except BaseException:
            process.terminate()
            raise
    if process.returncode != 0:
        silent = f"npu ended with the status {process.returncode}\nCheck that it has enough memory."
        raise (RuinedError if process.returncode == _RUINED else Error)(
            "\n".join(failure) or silent
        )
