"""What each op computes, in NumPy. It folds constants, and is the oracle for generated code."""

from baton.ir.discovery import import_submodules
from baton.ir.meaning.registry import MEANINGS, Value, evaluate

import_submodules(__name__)

__all__ = ["MEANINGS", "Value", "evaluate"]
