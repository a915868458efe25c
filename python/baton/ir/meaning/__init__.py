"""What each op computes, in NumPy. It folds constants, and is the oracle for generated code."""

from baton.ir.meaning.registry import MEANINGS, Value, evaluate
from baton.support.discovery import import_submodules

import_submodules(__name__)

__all__ = ["MEANINGS", "Value", "evaluate"]
