"""The shape of Picamera2's Hailo device, so that its examples run with the import changed."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._detections import Detection
from ._library import Error
from ._media import Color
from ._model import Model, StrPath


class Hailo:
    """Takes a `.npu` or an `.onnx` file in the place of a `.hef`.

    The examples ask Picamera2 for RGB888, whose bytes are blue, green and red, so `color` is "bgr".
    """

    def __init__(
        self,
        hef_path: StrPath,
        batch_size: int | None = None,
        output_type: str = "FLOAT32",
        *,
        color: Color = "bgr",
    ) -> None:
        if str(hef_path).endswith(".hef"):
            raise Error(
                f"{hef_path} is compiled for a Hailo chip\nGive the .onnx that it was made from."
            )
        if output_type != "FLOAT32":
            raise Error(f'the output_type is {output_type!r}\nGive "FLOAT32".')
        self.model = Model(hef_path)
        self.batch_size = batch_size
        self._color = color
        self._worker = ThreadPoolExecutor(1)

    def get_input_shape(self) -> tuple[int, ...]:
        """Height, width and channels. A picture of another size works too."""
        if self.model.size:
            return (*self.model.size[::-1], 3)
        sides = [size for size in self.model.inputs[0].shape if size > 3]
        return (*sides, 3)

    def describe(self) -> tuple[list[tuple[str, tuple[int, ...], str]], ...]:
        """The name, the shape and the type of each input, and of each output."""
        return tuple(
            [(port.name, port.shape, port.dtype.name.upper()) for port in ports]
            for ports in (self.model.inputs, self.model.outputs)
        )

    def run(self, input_data: NDArray[np.uint8]) -> Any:
        """For each class, rows of top, left, bottom, right and score, in fractions of the picture.

        With a `batch_size`, it takes a stack of pictures and gives a list of those. A model with
        no head gives its outputs. `postproc_yolov8_pose` gets the keypoints out of a result.
        """
        if self.batch_size is None:
            return self._run_one(input_data)
        return [self._run_one(picture) for picture in input_data]

    def run_async(self, input_data: NDArray[np.uint8]) -> "Future[Any]":
        """The picture is copied, so the camera may have its buffer back."""
        return self._worker.submit(self.run, np.array(input_data))

    def close(self) -> None:
        self._worker.shutdown()
        self.model.close()

    def __enter__(self) -> "Hailo":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_one(self, picture: NDArray[np.uint8]) -> Any:
        if self.model.head is None and self.model.stage != "searching":
            outputs = {
                name: array[0] if array.shape[:1] == (1,) else array
                for name, array in self.model.run(picture, color=self._color).items()
            }
            return outputs if len(outputs) > 1 else next(iter(outputs.values()))
        found = self.model.detect(picture, color=self._color)
        height, width = picture.shape[:2]
        count = max([len(self.model.labels), *(each.class_id + 1 for each in found)])
        rows: list[list[tuple[float, ...]]] = [[] for _ in range(count)]
        for each in found:
            x, y, across, down = np.divide(each.box, (width, height) * 2)
            rows[each.class_id].append((y, x, y + down, x + across, each.score))
        return ByClass([np.array(each, np.float32).reshape(-1, 5) for each in rows], found)


class ByClass(list[NDArray[np.float32]]):
    """The rows of each class. `detections` has the same objects whole, in the picture's pixels."""

    def __init__(self, rows: list[NDArray[np.float32]], detections: list[Detection]) -> None:
        super().__init__(rows)
        self.detections = detections


def postproc_yolov8_pose(
    num_of_classes: int, raw_detections: ByClass, img_size: tuple[int, int]
) -> dict[str, NDArray[np.float32]]:
    """The poses as Picamera2's pose_utils gives them. The other arguments are not needed."""
    found = [each for each in raw_detections.detections if each.keypoints is not None]
    points = np.array([each.keypoints for each in found] or np.zeros((0, 17, 3)), np.float32)
    boxes = np.array([each.box for each in found], np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return {
        "bboxes": boxes[None],
        "scores": np.array([each.score for each in found], np.float32).reshape(1, -1, 1),
        "keypoints": points[None, ..., :2],
        "joint_scores": points[None, ..., 2:],
    }
