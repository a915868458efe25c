"""What packages import from below ONNX Runtime's public interface."""
