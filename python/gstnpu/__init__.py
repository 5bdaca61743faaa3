"""Compiles ONNX models to integer binaries, and runs them."""

from ._compile import RuinedError, compile
from ._library import Error, library
from ._model import Detection, Model, Port

__all__ = ["Detection", "Error", "Model", "Port", "RuinedError", "compile"]
__version__: str = library.npu_version().decode()
