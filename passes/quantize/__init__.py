"""Quantization: making integer models, and getting them ready for the integer kernels."""
