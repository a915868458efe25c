// RUN: %opt --pass-pipeline='builtin.module(relay-to-linalg,canonicalize,relay-to-llvm)' %s | FileCheck %s
// RUN: %opt --pass-pipeline='builtin.module(relay-to-linalg,linalg-generalize-named-ops,relay-to-llvm)' %s | FileCheck %s

// Baton takes its own linalg back after upstream's passes.

// CHECK-LABEL: llvm.func @flatten
// CHECK-SAME: outputs = [{dtype = "float32", name = "output0", shape = [24]}]
// CHECK-SAME: steps = []
func.func @flatten(%x: tensor<4x6xf32>) -> tensor<24xf32> {
  %0 = relay.reshape %x {newshape = [-1]} : (tensor<4x6xf32>) -> tensor<24xf32>
  return %0 : tensor<24xf32>
}

// CHECK-LABEL: llvm.func @product
// CHECK-SAME: schedule = "{{[^"]*}}matmul
func.func @product(%x: tensor<16x16xf32>, %w: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %0 = relay.nn.matmul %x, %w : (tensor<16x16xf32>, tensor<16x16xf32>) -> tensor<16x16xf32>
  return %0 : tensor<16x16xf32>
}
