"""The back end, which turns linalg into loops for a CPU or a GPU."""
