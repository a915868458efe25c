# What runs aarch64 code on another machine, for the full tests.
channels:
  - conda-forge
dependencies:
  - qemu-execve-aarch64
  - gcc_impl_linux-aarch64 14.*
