# A Python that has none of the toolchain, and is newer than the compiler's.
channels:
  - conda-forge
dependencies:
  - python 3.13.*
  - pip
