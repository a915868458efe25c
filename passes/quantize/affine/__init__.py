"""Baton's own quantization flow: from quantize and dequantize ops to the integer kernels."""
