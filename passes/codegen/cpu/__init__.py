"""The CPU back end: from kernels of linalg stages to vector loops, and a plan that runs them."""
