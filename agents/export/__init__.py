"""An agent as one file that works without Python: an ONNX model, or a page to play."""

from agents.export.onnx import export_onnx
from agents.export.page import export_page

__all__ = ["export_onnx", "export_page"]
