"""Files, videos and drawing, by media/python_functions.cpp, which is loaded at its first use."""

import os
import re
from collections.abc import Iterable
from ctypes import CDLL, POINTER, Structure, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal
from urllib.parse import unquote_to_bytes, urlsplit

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _library as c
from ._arrays import Owner, is_picture
from ._detections import Detection
from ._library import Error

Color = Literal["rgb", "bgr"]


@dataclass(frozen=True)
class Frame:
    """A frame of a video, with what the model has found in it."""

    index: int
    """From 0. Frames that were not run count too."""
    pts: int | None
    """In nanoseconds from the start."""
    picture: NDArray[np.uint8] = field(compare=False, repr=False)
    """Upright, in RGB."""
    detections: list[Detection]


class Position(Structure):
    _fields_ = (
        ("index", c_int64),
        ("pts", c_int64),
        ("width", c_int),
        ("height", c_int),
        ("rgb", c_void_p),
        ("result", POINTER(c.Result)),
    )


@cache
def load_media() -> CDLL:
    try:
        loaded = CDLL(c.find("libnpu-python.so"))
    except OSError as error:
        raise Error(f"{error}\nInstall the whole wheel, or the package python3-gstnpu.") from None
    signatures: c.Signatures = {
        "npu_media_run_picture": (POINTER(c.Result), [c_void_p, c_char_p, *c.CHOICES]),
        "npu_media_open_video": (c_void_p, [c_char_p, c_int, c_int]),
        "npu_media_close_video": (None, [c_void_p]),
        "npu_media_run_next": (POINTER(Position), [c_void_p, c_int64, c_void_p, *c.CHOICES]),
        "npu_media_draw": (c_void_p, [c_void_p, c_int, c_int, POINTER(c.Detection), c_size_t]),
    }
    return c.declare(loaded, "npu_media_error", signatures)


def open_video(source: str | os.PathLike[str], track: bool) -> Owner:
    media = load_media()
    name = os.fsencode(source)
    is_uri = isinstance(source, str) and bool(re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*://", source))
    if is_uri and name.startswith(b"file://"):
        name, is_uri = unquote_to_bytes(urlsplit(name).path), False
    return Owner(media.npu_media_open_video(name, is_uri, track), media.npu_media_close_video)


def _to_struct(found: Detection, held: list[NDArray[Any]]) -> c.Detection:
    """Adds the arrays that the result points into to `held`."""

    def place(array: ArrayLike | None, dtype: type, columns: int) -> tuple[int, int]:
        """The count of rows, and their address."""
        rows: NDArray[Any] = np.ascontiguousarray([] if array is None else array, dtype).reshape(
            -1, columns
        )
        held.append(rows)
        return len(rows), rows.ctypes.data

    def encoded(text: str) -> bytes:
        return text.encode(errors="replace")

    struct = c.Detection(encoded(found.label), found.class_id, found.score, tuple(found.box))
    struct.keypoint_count, struct.keypoints = place(found.keypoints, np.float32, 3)
    struct.corner_count, struct.polygon = place(found.polygon, np.float32, 2)
    if found.mask is not None and found.mask_origin is not None:
        height, width = found.mask.shape
        struct.mask_box = (*found.mask_origin, width, height)
        struct.mask = place(found.mask, np.uint8, 1)[1]
    struct.text = None if found.text is None else encoded(found.text)
    struct.track = -1 if found.track is None else found.track
    attributes = [c.Attribute(encoded(x.label), x.class_id, x.score) for x in found.attributes]
    struct.attribute_count = len(attributes)
    struct.attributes = (c.Attribute * len(attributes))(*attributes)
    return struct


def draw(
    picture: ArrayLike, detections: Iterable[Detection], *, color: Color = "rgb"
) -> NDArray[np.uint8]:
    """A copy of the picture with the detections drawn as `npuoverlay` draws. Grey gets colours."""
    given = np.asarray(picture)
    if given.dtype != np.uint8 or not is_picture(given) or color not in ("rgb", "bgr"):
        raise Error(
            f"cannot draw on {given.dtype} of the shape {given.shape} in the color {color!r}\n"
            'Give uint8 of height × width, with 3 or 4 channels last or none, in "rgb" or "bgr".'
        )
    drawn = np.atleast_3d(given)
    drawn = drawn.repeat(3 if drawn.shape[2] == 1 else 1, axis=2)
    colors = drawn[..., :3] if color == "bgr" else drawn[..., 2::-1]
    canvas = np.ascontiguousarray(colors)
    held: list[NDArray[Any]] = []
    structs = [_to_struct(each, held) for each in detections]
    height, width = canvas.shape[:2]
    load_media().npu_media_draw(
        canvas.ctypes.data, width, height, (c.Detection * len(structs))(*structs), len(structs)
    )
    colors[...] = canvas
    return drawn
