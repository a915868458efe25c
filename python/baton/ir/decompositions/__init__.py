"""Each composite op, spelled in other ops. The ONNX importer calls the same functions."""

from baton.ir.decompositions.registry import DECOMPOSITIONS, decompose, evaluate, find_composites
from baton.support.discovery import import_submodules

import_submodules(__name__)

__all__ = ["DECOMPOSITIONS", "decompose", "evaluate", "find_composites"]
