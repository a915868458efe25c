# llama.cpp, built from source so that it uses all of this machine's instructions.
name: baton-llama
channels:
  - conda-forge
dependencies:
  - python 3.12.*
  - gxx
  - cmake
  - ninja
  - pip
  - pip:
      - llama-cpp-python
      - gguf
      - safetensors
      - ml_dtypes
