# The toolchain and every dependency. `./dev` creates this environment for you.
# `./dev install` leaves out the lines marked `# dev`, and all of pip's packages.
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
  - clang-19 ==19.1.7
  - binutils
  - cmake
  - ninja
  - clang-format 19.*  # dev
  - lit  # dev
  - numpy 2.*
  - pytest  # dev
  - graphviz
  - onednn * omp*
  - _openmp_mutex * *_llvm
  - pip
  - pip:
      - cuda-bindings==13.*
      - distributed
      - graphviz
      - hypothesis==6.*
      - lark==1.*
      - ml_dtypes
      - mypy==2.5.*
      - nvidia-cuda-nvcc==13.0.88
      - nvidia-nvvm==13.0.88
      - onnx==1.24.*
      - onnxruntime==1.32.*
      - pybind11==2.13.*
      - pytest-xdist
      - ruff==0.17.*
      - scikit-build-core==1.*
      - scikit-learn
      - xgboost-cpu
