# The toolchain and every dependency. `./dev` creates this environment for you.
name: baton
channels:
  - conda-forge
dependencies:
  - python 3.12.*
  - mlir ==19.1.7
  - mlir-python-bindings ==19.1.7
  - llvmdev ==19.1.7
  - llvm-tools ==19.1.7
  - lld ==19.1.7
  - gxx 14.*
  - binutils
  - cmake
  - ninja
  - clang-format 19.*
  - lit
  - numpy 2.*
  - pytest
  - pip
  - pip:
      - hypothesis==6.*
      - ml_dtypes
      - mypy==2.5.*
      - onnx==1.24.*
      - onnxruntime==1.32.*
      - pybind11==2.13.*
      - pytest-xdist
      - ruff==0.17.*
      - scikit-build-core==1.*
      - tqdm
