# ONNX Runtime's model builder.
name: baton-model-builder
channels:
  - conda-forge
dependencies:
  - python 3.12.*
  - pip
  - pytorch-cpu 2.13.*
  - pip:
      - onnx==1.24.*
      - onnx-ir
      - onnxruntime==1.32.*
      - onnxruntime-genai==0.18.*
      - transformers==5.*
