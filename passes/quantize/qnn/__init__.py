"""Relay's QNN: programs that arrive quantized, with scales and zero points as operands."""
