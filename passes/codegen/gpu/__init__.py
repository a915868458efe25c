"""The back end for NVIDIA GPUs: from outlined kernels to the gpu dialect, and on to NVVM."""
