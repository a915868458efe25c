"""Spells computations in relay ops, with NumPy's vocabulary, and folds what is known.

The ONNX importer's converters and the dialect's decompositions are both written with it.
"""
