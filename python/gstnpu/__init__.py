"""Compiles ONNX models to integer binaries, and runs them."""

from ._compile import RuinedError, compile
from ._detections import Attribute, Detection, from_buffer
from ._library import Error, library
from ._model import Model, Port

__all__ = [
    "Attribute",
    "Detection",
    "Error",
    "Model",
    "Port",
    "RuinedError",
    "compile",
    "from_buffer",
]
__version__: str = library.npu_version().decode()
