# Optimum's exporter, which needs an older `transformers` than environment.yml has.
name: baton-optimum
channels:
  - conda-forge
dependencies:
  - python 3.12.*
  - pip
  - pytorch-cpu 2.13.*
  - pip:
      - onnx==1.24.*
      - onnxruntime==1.32.*
      - onnxscript
      - optimum-onnx==0.1.*
