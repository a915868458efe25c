"""Where TVM 0.20 keeps the back ends for NVIDIA's GPUs."""
