"""Between NumPy's arrays and the library's, without a copy wherever the layout allows."""

import weakref
from collections.abc import Callable, Sequence
from ctypes import c_int64
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._library import FORMATS, TYPES, Error, Frame, Tensor

_TYPE_NUMBERS = {np.dtype(name): number for number, name in TYPES.items()}


class Owner:
    """Frees what the library gave, once nothing refers to this. No run can lose its model."""

    def __init__(self, pointer: Any, free: Callable[[Any], None]) -> None:
        self.pointer = pointer
        # At exit, another thread may still be using it.
        weakref.finalize(self, free, pointer).atexit = False

    def view(self, address: int | None, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        if not address:
            return np.empty(shape, dtype)
        interface = {
            "data": (address, False),
            "shape": tuple(shape),
            "typestr": np.dtype(dtype).str,
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self))


def is_picture(array: NDArray[Any]) -> bool:
    if array.ndim == 2 or array.shape[2:] == (1,):
        return array.dtype in (np.uint8, np.uint16)
    return array.dtype == np.uint8 and array.shape[2:] in ((3,), (4,))


def to_frame(picture: NDArray[Any], color: str) -> tuple[Frame, NDArray[Any]]:
    """Also returns the array that the frame points into."""
    if color not in ("rgb", "bgr"):
        raise Error(f'the color is {color!r}\nGive "rgb" or "bgr".')
    pixels = np.atleast_3d(picture)
    height, width, channels = pixels.shape
    if channels == 3 and pixels.strides[2] == -1:  # As [..., ::-1] leaves it.
        pixels, color = pixels[..., ::-1], color[::-1]
    row_stride, pixel_stride, channel_stride = pixels.strides
    if (
        pixel_stride != channels * pixels.itemsize
        or (channels > 1 and channel_stride != 1)
        or abs(row_stride) < width * pixel_stride
    ):
        pixels = pixels.copy()
        row_stride = 0
    grey = "gray8" if pixels.itemsize == 1 else "gray16_le"
    layout = FORMATS[{1: grey, 3: color, 4: color + "x"}[channels]]
    return Frame(layout, width, height, 0, (pixels.ctypes.data,), (row_stride,)), pixels


def to_tensor(name: str | None, array: NDArray[Any]) -> tuple[Tensor, NDArray[Any]]:
    """Also returns the array that the tensor points into."""
    native = array.dtype.newbyteorder("=")
    if native not in _TYPE_NUMBERS:
        raise Error(f"an input holds elements of the type {array.dtype}\nGive an array of numbers.")
    array = np.require(array, native, ["C_CONTIGUOUS", "ALIGNED"])
    shape = (c_int64 * array.ndim)(*array.shape)
    key = None if name is None else name.encode()
    return Tensor(key, _TYPE_NUMBERS[native], array.ndim, shape, array.ctypes.data), array
