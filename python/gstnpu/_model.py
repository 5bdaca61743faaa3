"""An open binary."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _library as c
from ._arrays import Owner, is_picture, to_frame, to_tensor
from ._detections import Detection, to_detections
from ._library import Error, library, to_text

Inputs = ArrayLike | Mapping[str, ArrayLike]
Color = Literal["rgb", "bgr"]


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


class Model:
    """A `.npu` binary, from a path or from bytes. Threads may share it, and then take turns."""

    def __init__(
        self, binary: str | os.PathLike[str] | bytes, *, device: str = "auto", threads: int = 0
    ) -> None:
        if isinstance(binary, bytes):
            pointer = library.npu_open_memory(binary, len(binary), device.encode(), threads)
        else:
            pointer = library.npu_open(os.fsencode(binary), device.encode(), threads)
        self._open: Owner | None = Owner(pointer, library.npu_close)
        about = library.npu_describe(pointer).contents
        self.inputs: tuple[Port, ...] = tuple(map(_to_port, about.inputs[: about.input_count]))
        self.outputs: tuple[Port, ...] = tuple(map(_to_port, about.outputs[: about.output_count]))
        self.labels: tuple[str, ...] = tuple(map(to_text, about.labels[: about.label_count]))
        self.head: str | None = to_text(about.head) if about.head else None
        self.size: tuple[int, int] | None = (about.width, about.height) if about.width else None
        self._thresholds = c.Thresholds.from_buffer_copy(about.thresholds)

    def run(self, inputs: Inputs, *, color: Color = "rgb") -> dict[str, NDArray[Any]]:
        """The ONNX model's outputs by name, for a picture or for what that model takes."""
        result = self._run(inputs, color, c.OUTPUTS, self._thresholds)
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
        own = self._thresholds
        thresholds = c.Thresholds(
            own.score if score is None else score,
            own.iou if iou is None else iou,
            own.max_detections if max_detections is None else min(max_detections, 2**31 - 1),
        )
        wanted = c.DETECTIONS | (c.MULTI_LABEL if multi_label else 0)
        return to_detections(self._run(inputs, color, wanted, thresholds))

    def close(self) -> None:
        """Frees the model once no run is under way. Its results stay valid."""
        self._open = None

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, inputs: Inputs, color: str, wanted: int, thresholds: c.Thresholds) -> Owner:
        model = self._open
        if model is None:
            raise Error("the model is closed\nOpen it again.")
        named = inputs.items() if isinstance(inputs, Mapping) else [(None, inputs)]
        arrays = {name: np.asarray(array) for name, array in named}
        if self.size and None in arrays and is_picture(arrays[None]):
            frame, _pixels = to_frame(arrays[None], color)
            answer = library.npu_run_frame(model.pointer, frame, wanted, thresholds)
        else:
            held = [to_tensor(name, array) for name, array in arrays.items()]
            tensors = (c.Tensor * len(held))(*(tensor for tensor, _ in held))
            answer = library.npu_run_tensors(model.pointer, tensors, len(held), wanted, thresholds)
        return Owner(answer, library.npu_free_result)
