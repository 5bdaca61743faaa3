"""An open model."""

import os
import shlex
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from ctypes import pointer
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _library as c
from ._arrays import Owner, is_picture, to_frame, to_tensor
from ._detections import Detection, to_detections
from ._library import Error, library, to_text
from ._media import Color, Frame, load_media, open_video

StrPath = str | os.PathLike[str]
Inputs = StrPath | ArrayLike | Mapping[str, ArrayLike]
LONGEST_FINISH = 180


@dataclass(frozen=True)
class Port:
    """An input or an output of the ONNX model. A size of -1 depends on the data."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def _to_port(tensor: c.Tensor) -> Port:
    return Port(
        to_text(tensor.name), np.dtype(c.TYPES[tensor.type]), tuple(tensor.shape[: tensor.rank])
    )


def _identify(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


class Model:
    """A `.npu` binary or an ONNX model, from a path or from bytes.

    An ONNX model answers in float at first, and calibrates itself on the pictures that it is given.
    `compile_options` are words of `npu compile` for that. Threads may share a model, and then take
    turns. A pickle holds the model's file.
    """

    def __init__(
        self,
        binary: StrPath | bytes,
        *,
        device: str = "auto",
        threads: int = 0,
        compile_options: str | Sequence[str] = (),
    ) -> None:
        words = (
            shlex.split(compile_options) if isinstance(compile_options, str) else compile_options
        )
        source = (
            (None, binary, len(binary))
            if isinstance(binary, bytes)
            else (os.fsencode(binary), None, 0)
        )
        opened = library.npu_open_onnx(*source, c.to_words(words), device.encode(), threads)
        self._open: Owner | None = Owner(opened, library.npu_close)
        self._file = binary if isinstance(binary, bytes) else Path(os.fsdecode(binary)).absolute()
        self._identity = () if isinstance(self._file, bytes) else _identify(self._file)
        self._options: dict[str, Any] = {
            "device": device,
            "threads": threads,
            "compile_options": tuple(words),
        }
        self._is_searching = True
        self._follow(self._open)

    def _follow(self, model: Owner) -> None:
        """Takes over what an ONNX model has found out about itself."""
        while warning := library.npu_take_warning(model.pointer):
            warnings.warn(to_text(warning), stacklevel=3)
        if not self._is_searching:
            return
        self._is_searching = library.npu_stage(model.pointer) == b"searching"
        about = library.npu_describe(model.pointer).contents
        self.inputs: tuple[Port, ...] = tuple(map(_to_port, about.inputs[: about.input_count]))
        self.outputs: tuple[Port, ...] = tuple(map(_to_port, about.outputs[: about.output_count]))
        self.labels: tuple[str, ...] = tuple(map(to_text, about.labels[: about.label_count]))
        self.head: str | None = to_text(about.head) if about.head else None
        self.size: tuple[int, int] | None = (about.width, about.height) if about.width else None
        self._thresholds = c.Thresholds.from_buffer_copy(about.thresholds)

    @property
    def stage(self) -> str:
        """One of integer and float or, for an ONNX model, searching, gathering and compiling."""
        model = self._require_open()
        return to_text(library.npu_stage(model.pointer))

    def run(self, inputs: Inputs, *, color: Color = "rgb") -> dict[str, NDArray[Any]]:
        """The ONNX model's outputs by name, for a picture, its file, or what that model takes."""
        result = self._run(inputs, color, c.OUTPUTS, None)
        answer = result.pointer.contents
        ports = [(_to_port(each), each.data) for each in answer.outputs[: answer.output_count]]
        return {port.name: result.view(data, port.shape, port.dtype) for port, data in ports}

    def detect(
        self,
        inputs: Inputs,
        *,
        color: Color = "rgb",
        score: float | None = None,
        iou: float | None = None,
        max_detections: int | None = None,
        multi_label: bool = False,
    ) -> list[Detection]:
        """The boxes, best first. A threshold that is not given is the binary's.

        An object gets its best class only or, with `multi_label`, a box for each that passes.
        """
        wanted = c.DETECTIONS | (c.MULTI_LABEL if multi_label else 0)
        thresholds = self._choose(score, iou, max_detections)
        return to_detections(self._run(inputs, color, wanted, thresholds))

    def stream(
        self,
        source: StrPath,
        track: bool = False,
        every: int = 1,
        *,
        score: float | None = None,
        iou: float | None = None,
        max_detections: int | None = None,
        multi_label: bool = False,
    ) -> Iterator[Frame]:
        """Runs every Nth frame of a video's file or URI, as `npu run` does.

        With `track`, objects get identities that last. A video that is damaged raises an error
        after its last frame.
        """
        if not 1 <= every < 2**63:
            raise Error(f"every is {every}\nGive 1 or more.")
        wanted = c.DETECTIONS | (c.MULTI_LABEL if multi_label else 0)
        thresholds = self._choose(score, iou, max_detections)
        return self._run_video(open_video(source, track), every, wanted, thresholds)

    def wait(self, seconds: float = LONGEST_FINISH) -> None:
        """Waits for a compilation that is under way, so that the next start finds it cached."""
        model, deadline = self._require_open(), time.monotonic() + seconds
        while library.npu_wait(model.pointer, 50) and time.monotonic() < deadline:
            pass
        self._follow(model)

    def close(self) -> None:
        """Frees the model once no run is under way. Its results stay valid."""
        self._open = None

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        file = self._file
        if isinstance(file, Path):
            if not file.is_file() or _identify(file) != self._identity:
                raise Error(
                    f"{file} has changed or gone since it was opened\nOpen the model again."
                )
            file = file.read_bytes()
        return partial(type(self), **self._options), (file,)

    def _require_open(self) -> Owner:
        if (model := self._open) is None:
            raise Error("the model is closed\nOpen it again.")
        return model

    def _choose(
        self, score: float | None, iou: float | None, max_detections: int | None
    ) -> c.Thresholds | None:
        if score is None and iou is None and max_detections is None:
            return None
        own = self._thresholds
        return c.Thresholds(
            own.score if score is None else score,
            own.iou if iou is None else iou,
            own.max_detections if max_detections is None else min(max_detections, 2**31 - 1),
        )

    def _is_picture(self, array: NDArray[Any]) -> bool:
        may_take_one = self._is_searching and array.dtype != self.inputs[0].dtype
        return bool(self.size or may_take_one) and is_picture(array)

    def _run(
        self, inputs: Inputs, color: str, wanted: int, thresholds: c.Thresholds | None
    ) -> Owner:
        model = self._require_open()
        if isinstance(inputs, str | os.PathLike):
            path = os.fsencode(inputs)
            answer = load_media().npu_media_run_picture(model.pointer, path, wanted, thresholds)
        else:
            named = inputs.items() if isinstance(inputs, Mapping) else [(None, inputs)]
            arrays = {name: np.asarray(array) for name, array in named}
            if None in arrays and self._is_picture(arrays[None]):
                frame, _pixels = to_frame(arrays[None], color)
                answer = library.npu_run_frame(model.pointer, frame, wanted, thresholds)
            else:
                held = [to_tensor(name, array) for name, array in arrays.items()]
                tensors = (c.Tensor * len(held))(*(tensor for tensor, _ in held))
                answer = library.npu_run_tensors(
                    model.pointer, tensors, len(held), wanted, thresholds
                )
        result = Owner(answer, library.npu_free_result)
        self._follow(model)
        return result

    def _run_video(
        self, video: Owner, every: int, wanted: int, thresholds: c.Thresholds | None
    ) -> Iterator[Frame]:
        run_next = partial(load_media().npu_media_run_next, video.pointer, every)
        while True:
            model = self._require_open()
            at = run_next(model.pointer, wanted, thresholds).contents
            if at.index < 0:
                break
            # The position's own pointer is overwritten at the next frame.
            result = Owner(pointer(at.result.contents), library.npu_free_result)
            picture = video.view(at.rgb, (at.height, at.width, 3), np.uint8).copy()
            self._follow(model)
            yield Frame(at.index, at.pts if at.pts >= 0 else None, picture, to_detections(result))
        self.wait()
