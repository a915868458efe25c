// RUN: %opt --pass-pipeline='builtin.module(relay-to-llvm)' %s | FileCheck %s
// RUN: %opt --pass-pipeline='builtin.module(linalg-generalize-named-ops,relay-to-llvm)' %s | FileCheck %s
// RUN: %opt --pass-pipeline='builtin.module(relay-to-gpu)' %s | FileCheck %s

// A plan's record lists its kernels, each with its template.

// CHECK-LABEL: func @collapse(
// CHECK-SAME: outputs = [{dtype = "float32", name = "output0", shape = [16]}]
// CHECK-SAME: steps = []
func.func @collapse(%x: tensor<4x4xf32>) -> tensor<16xf32> {
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<4x4xf32> into tensor<16xf32>
  return %0 : tensor<16xf32>
}

// CHECK-LABEL: func @slice(
// CHECK-SAME: steps = [{bytes = {{[^{]*}}result = "float32[2, 2]", schedule = "elementwise{{[^{]*}}}]
func.func @slice(%x: tensor<4x4xf32>) -> tensor<2x2xf32> {
  %0 = tensor.extract_slice %x[1, 1] [2, 2] [1, 1] : tensor<4x4xf32> to tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: func @scalar_argument(
// CHECK-SAME: {dtype = "float32", name = "input1", shape = []}
func.func @scalar_argument(%x: tensor<4xf32>, %s: f32) -> tensor<4xf32> {
  %0 = tensor.splat %s : tensor<4xf32>
  %1 = relay.add %0, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// The product and what follows it are one kernel.
// CHECK-LABEL: func @product(
// CHECK-SAME: steps = [{bytes = {{[^{]*}}schedule = "{{[^"]*}}matmul{{[^{]*}}}]
!m = tensor<64x64xf32>
func.func @product(%a: !m, %b: !m) -> !m {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !m
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !m) -> !m
  %0 = linalg.matmul ins(%a, %b : !m, !m) outs(%zeros : !m) -> !m
  %1 = linalg.exp ins(%0 : !m) outs(%empty : !m) -> !m
  return %1 : !m
}
