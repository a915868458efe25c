"""PyTorch's programs, by way of its own ONNX exporter."""
