# What exports the benchmark models, and the engines that Baton is timed against.
name: baton-peers
channels:
  - conda-forge
dependencies:
  - python 3.12.*
  - pytorch-cpu 2.13.*
  - timm # the backbone of DETR
  - pip
  - pip:
      - onnx==1.24.*
      - onnxruntime==1.32.*
      - onnxscript
      - openvino
      - transformers
