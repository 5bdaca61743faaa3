"""gst-npu.h and gst-npu-compiler.h, for ctypes. Their calls release the GIL."""

import os
from collections.abc import Callable, Iterable
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int64,
    c_size_t,
    c_ssize_t,
    c_void_p,
)
from functools import partial
from pathlib import Path
from typing import Any

DETECTIONS, OUTPUTS, MULTI_LABEL = 1, 2, 4
PROGRESS, WARNING, NOTE = 1, 2, 3
RUINED = 2
FORMATS = {"rgb": 1, "bgr": 2, "rgbx": 3, "bgrx": 4, "gray8": 7, "gray16_le": 8}
# As NumPy names them, from NPU_FLOAT32 on.
TYPES = dict(
    enumerate(["f4", "u1", "i1", "u2", "i2", "i4", "i8", "U", "?", "f2", "f8", "u4", "u8"], 1)
)


class Error(Exception):
    """Bad input or a fault. Its text is the cause, and on the last line the way out."""


class Tensor(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
    )


class Thresholds(Structure):
    _fields_ = (("score", c_float), ("iou", c_float), ("max_detections", c_int))


class Description(Structure):
    _fields_ = (
        ("input_count", c_size_t),
        ("inputs", POINTER(Tensor)),
        ("output_count", c_size_t),
        ("outputs", POINTER(Tensor)),
        ("label_count", c_size_t),
        ("labels", POINTER(c_char_p)),
        ("head", c_char_p),
        ("width", c_int),
        ("height", c_int),
        ("thresholds", Thresholds),
    )


class Frame(Structure):
    _fields_ = (
        ("format", c_int),
        ("width", c_int),
        ("height", c_int),
        ("colorimetry", c_int),
        ("planes", c_void_p * 3),
        ("strides", c_ssize_t * 3),
    )


class Attribute(Structure):
    _fields_ = (("label", c_char_p), ("class_id", c_int), ("score", c_float))


class Detection(Structure):
    _fields_ = (
        ("label", c_char_p),
        ("class_id", c_int),
        ("score", c_float),
        ("box", c_float * 4),
        ("keypoint_count", c_size_t),
        ("keypoints", c_void_p),
        ("mask_box", c_int * 4),
        ("mask", c_void_p),
        ("corner_count", c_size_t),
        ("polygon", c_void_p),
        ("embedding_size", c_size_t),
        ("embedding", c_void_p),
        ("text", c_char_p),
        ("text_score", c_float),
        ("id", c_int),
        ("parent_id", c_int),
        ("track", c_int),
        ("attribute_count", c_size_t),
        ("attributes", POINTER(Attribute)),
        ("zone_count", c_size_t),
        ("zones", POINTER(c_char_p)),
    )


class VideoEvent(Structure):
    _fields_ = (
        ("type", c_char_p),
        ("name", c_char_p),
        ("track", c_int),
        ("label", c_char_p),
        ("direction", c_char_p),
        ("seconds", c_double),
    )


class Result(Structure):
    _fields_ = (
        ("detection_count", c_size_t),
        ("detections", POINTER(POINTER(Detection))),
        ("output_count", c_size_t),
        ("outputs", POINTER(Tensor)),
        ("event_count", c_size_t),
        ("events", POINTER(POINTER(VideoEvent))),
    )


class Event(Structure):
    _fields_ = (("kind", c_int), ("text", c_char_p), ("done", c_int), ("total", c_int))


Observer = CFUNCTYPE(c_int, POINTER(Event), c_void_p)


class Request(Structure):
    _fields_ = (
        ("model", c_char_p),
        ("options", POINTER(c_char_p)),
        ("frames", POINTER(Frame)),
        ("frame_count", c_size_t),
        ("tensors", POINTER(Tensor)),
        ("tensor_count", c_size_t),
        ("observer", Observer),
        ("user_data", c_void_p),
    )


class Compilation(Structure):
    _fields_ = (("status", c_int), ("error", c_char_p), ("binary", c_void_p), ("size", c_size_t))


def to_words(words: Iterable[str]) -> Any:
    """A list that ends with NULL."""
    encoded = [os.fsencode(word) for word in words]
    return (c_char_p * (len(encoded) + 1))(*encoded)


def to_text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def find(name: str) -> str:
    """The wheel's own copy of a file, or else the name for the system to look up."""
    own = Path(__file__).parent / name
    return str(own) if own.exists() else name


Signatures = dict[str, tuple[Any, list[Any]]]
CHOICES = [c_int, POINTER(Thresholds)]


def _raise_for_null(last_error: Callable[[], bytes], answer: Any, *_: object) -> Any:
    if not answer:
        raise Error(last_error().decode())
    return answer


def declare(loaded: CDLL, last_error: str, signatures: Signatures) -> CDLL:
    """A function that gives a null pointer then raises the text of the function `last_error`."""
    for name, (answer, arguments) in {last_error: (c_char_p, []), **signatures}.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = answer, arguments
        if answer not in (None, c_char_p, c_int):
            function.errcheck = partial(_raise_for_null, getattr(loaded, last_error))
    return loaded


def _load() -> CDLL:
    try:
        loaded = CDLL(find("libgst-npu.so.1"))
    except OSError as error:
        raise ImportError(
            f"{error}\nInstall that library, or build gstnpu on this system."
        ) from None
    source = [c_char_p, c_char_p, c_size_t, POINTER(c_char_p)]
    signatures: Signatures = {
        "npu_version": (c_char_p, []),
        "npu_open_onnx": (c_void_p, [*source, c_char_p, c_int]),
        "npu_close": (None, [c_void_p]),
        "npu_describe": (POINTER(Description), [c_void_p]),
        "npu_stage": (c_char_p, [c_void_p]),
        "npu_take_warning": (c_char_p, [c_void_p]),
        "npu_wait": (c_int, [c_void_p, c_int]),
        "npu_run_frame": (POINTER(Result), [c_void_p, POINTER(Frame), *CHOICES]),
        "npu_run_tensors": (POINTER(Result), [c_void_p, POINTER(Tensor), c_size_t, *CHOICES]),
        "npu_read_buffer": (POINTER(Result), [c_void_p]),
        "npu_free_result": (None, [POINTER(Result)]),
    }
    return declare(loaded, "npu_error", signatures)


def load_compiler() -> CDLL:
    """A camera has no compiler, and a program that only runs models need not load it."""
    try:
        loaded = CDLL(find("libgst-npu-compiler.so.1"))
    except OSError as error:
        raise Error(f"{error}\nInstall the compiler, or the whole wheel.") from None
    loaded.npu_compile.restype = POINTER(Compilation)
    loaded.npu_compile.argtypes = [POINTER(Request)]
    return loaded


library = _load()
