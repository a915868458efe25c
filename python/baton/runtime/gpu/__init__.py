"""Runs plans on an NVIDIA GPU, with NumPy and cuda-bindings, or on the emulator."""
