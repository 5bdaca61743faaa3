"""Compiles ONNX models to integer binaries, and runs them."""

from ._compile import RuinedError, compile
from ._detections import Attribute, Detection, Event, events_from_buffer, from_buffer
from ._library import Error, library
from ._media import Frame, draw
from ._model import Model, Port
from .hailo import Hailo

__all__ = [
    "Attribute",
    "Detection",
    "Error",
    "Event",
    "Frame",
    "Hailo",
    "Model",
    "Port",
    "RuinedError",
    "compile",
    "draw",
    "events_from_buffer",
    "from_buffer",
]
__version__: str = library.npu_version().decode()
