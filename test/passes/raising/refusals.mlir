// RUN: %opt --pass-pipeline='builtin.module(relay-to-llvm)' --split-input-file --verify-diagnostics %s

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{bufferization.to_memref works on memref<4xf32>; give the program on tensors}}
  %buffer = bufferization.to_memref %x : memref<4xf32>
  %first = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  memref.store %one, %buffer[%first] : memref<4xf32>
  %0 = bufferization.to_tensor %buffer : memref<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xi8>) -> tensor<4xi8> {
  // expected-error @+1 {{the element type i4 is not supported}}
  %0 = arith.trunci %x : tensor<4xi8> to tensor<4xi4>
  %1 = arith.extsi %0 : tensor<4xi4> to tensor<4xi8>
  return %1 : tensor<4xi8>
}

// -----

func.func private @elsewhere(f32) -> f32

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%a: f32) {
    // expected-error @+1 {{func.call cannot be compiled}}
    %b = func.call @elsewhere(%a) : (f32) -> f32
    linalg.yield %b : f32
  }
  return %0 : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{complex<f32> is not supported}}
  %numbers = arith.constant dense<(1.0, 2.0)> : tensor<4xcomplex<f32>>
  %0 = linalg.map ins(%numbers : tensor<4xcomplex<f32>>) outs(%x : tensor<4xf32>) (%z: complex<f32>) {
    %size = complex.abs %z : complex<f32>
    linalg.yield %size : f32
  }
  return %0 : tensor<4xf32>
}
