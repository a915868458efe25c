"""What lets a Python function be a pass in MLIR's own registry."""
